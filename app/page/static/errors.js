// Running a step, and showing its refusal beside the field that caused it.

import { element, find, withCode } from "./dom.js";

const running = new Map();

/**
 * Run `work(signal)`, whose result is the new text of `status`. A later step in the same `area`
 * ends an earlier one, so that a slow reply never overwrites a newer one.
 */
export async function attempt(area, status, doing, work) {
  cancel(area);
  const controller = new AbortController();
  running.set(area, { controller, status });
  area.ariaBusy = "true";
  status.textContent = doing;
  try {
    const done = await work(controller.signal);
    if (!controller.signal.aborted) status.textContent = done ?? "";
  } catch (problem) {
    if (controller.signal.aborted) return;
    status.textContent = "";
    showError(area, status, problem);
  }
  if (!controller.signal.aborted) area.ariaBusy = "false";
}

export function cancel(area) {
  const { controller, status } = running.get(area) ?? {};
  controller?.abort();
  status?.replaceChildren();
  area.ariaBusy = "false";
  clearError(area);
}

export function onSubmit(form, doing, work) {
  form.onsubmit = (event) => {
    event.preventDefault();
    // A double click must not store two models.
    if (form.ariaBusy === "true") return;
    const status = find(".actions [role=status]", form);
    attempt(form, status, doing, (signal) => work(signal, event.submitter));
  };
}

export function clearError(area) {
  for (const error of area.querySelectorAll(".error")) error.remove();
  for (const input of area.querySelectorAll("[aria-invalid]")) {
    input.removeAttribute("aria-invalid");
    input.removeAttribute("aria-errormessage");
  }
}

function showError(area, status, problem) {
  // The lines after the first point at a place in the formula.
  const [message, ...pointer] = problem.message.split("\n");
  const error = element("div", { className: "error", role: "alert", id: `${area.id}-error` });
  error.append(...withCode(message));
  if (pointer.length) error.append(element("pre", {}, pointer.join("\n")));
  const input = culprit([...area.querySelectorAll("[name]")], problem);
  if (!input) return (status.closest(".actions") ?? status).after(error);
  input.after(error);
  input.ariaInvalid = "true";
  input.setAttribute("aria-errormessage", error.id);
  input.closest("details")?.setAttribute("open", "");
  input.focus();
  error.scrollIntoView({ block: "nearest" });
}

/** A message puts options between backticks and the caller's own words between quotes. */
function culprit(inputs, { message, status, code, field }) {
  const named = (name) => inputs.find((input) => input.name === name);
  if (field) return named(field);
  if (![400, 413, 415, 422].includes(status)) return null;
  if (status !== 422) return named("data");
  if (code.includes("formula")) return named("formula");
  if (code === "unknown_column") {
    const [, , column] = message.match(/(['"])(.*?)\1(?:\.|$)/) ?? [];
    const holds = (input) => input.value.split(",").some((item) => item.trim() === column);
    return inputs.find(holds) ?? named("formula") ?? named("data");
  }
  const options = [...message.matchAll(/`(\w+)[`=]/g)].map(([, name]) => named(name));
  const mentioned = options.filter(Boolean);
  const filled = mentioned.find((input) => input.value);
  return filled ?? mentioned[0] ?? named("formula") ?? inputs[0];
}
