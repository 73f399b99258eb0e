// From a file to a model: its columns, the formula and the options.

import { counted, element, find, hint, withCode } from "./dom.js";
import { attempt, cancel, onSubmit } from "./errors.js";
import { USES, usesIn, withUse } from "./formula.js";
import { read } from "./key.js";
import { addFields, chosenFile, remember, valuesIn, without } from "./options.js";
import { Problem } from "./service.js";

const form = find("#fit");
const formula = form.elements.formula;
const names = element("datalist", { id: "names" });
const MAIN = ["family", "cov"];
// The formula stands for y, x and z. An alias has its own step, which asks before it moves one.
const ELSEWHERE = ["data", "dataset_id", "formula", "y", "x", "z", "alias"];

/** `fitted(id, request, inLibrary)` runs after each fit. */
export function startFitting(options, reading, fitted) {
  const readingNames = Object.keys(reading);
  form.append(names);
  addFields(find("#reading .fields"), reading);
  addFields(find("#main-options"), Object.fromEntries(MAIN.map((name) => [name, options[name]])));
  addFields(
    find("#more-options .fields"),
    without(options, [...MAIN, ...ELSEWHERE, ...readingNames]),
  );
  remember(form);

  form.elements.data.onchange = find("#reading").onchange = readColumns;
  // This is all that a browser says when the same file, since edited, is chosen again.
  form.elements.data.oncancel = readColumns;
  formula.oninput = showUses;
  formula.onkeydown = (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    form.requestSubmit();
  };
  onSubmit(form, "Fitting…", async (signal) => {
    const file = chosenFile(form);
    if (!formula.value.trim()) {
      throw new Problem("Pick a response and some terms, or type a formula.", { field: "formula" });
    }
    const options = { formula: formula.value.trim(), ...valuesIn(form) };
    const request = { method: "POST", path: "fit", file, options };
    const { id } = await read(request, signal).catch((problem) => {
      throw problem.code === "invalid_cell" && hasLabelsToPredict() ? wrongFamily() : problem;
    });
    fitted(id, request, without(options, [...readingNames, "tags"]));
  });
  if (form.elements.data.files.length) readColumns();
}

function hasLabelsToPredict() {
  const uses = [...form.querySelectorAll("#columns select")];
  const response = uses.find((select) => select.value === "response");
  return response?.dataset.kind === "category" && !form.elements.family.value;
}

const wrongFamily = () =>
  new Problem(
    "The response holds labels. Choose `binomial` for two, and `multinomial` or `ordinal` for more.",
    { field: "family" },
  );

export function readColumns() {
  const [file] = form.elements.data.files;
  const status = find("#table-status");
  cancel(form);
  find("#columns").hidden = true;
  showLeftOut([]);
  attempt(status.closest("section"), status, "Reading…", async (signal) => {
    if (!file) return;
    const request = { method: "POST", path: "columns", file, options: valuesIn(find("#reading")) };
    const { rows, columns, read_as: readAs } = await read(request, signal);
    find("#columns tbody").replaceChildren(...columns.map(row));
    names.replaceChildren(...columns.map(({ name }) => new Option(name)));
    find("#columns").hidden = false;
    showUses();
    showLeftOut(readAs.left_out);
    return `${counted(rows, "row")} and ${counted(columns.length, "column")}, ${settled(readAs)}.`;
  });
}

function settled({ left_out: _, format, ...choices }) {
  const named = Object.entries(choices).filter(([, value]) => value);
  const texts = named.map(([name, value]) => `${name} ${JSON.stringify(value)}`);
  return [`read as ${format}`, ...texts].join(", ");
}

function showLeftOut(lines) {
  const items = lines
    .slice(0, 5)
    .map(({ row, reason }) => `Left out${row === null ? "" : ` row ${row}`}. ${reason}`);
  if (lines.length > items.length) items.push(`Left out ${lines.length - items.length} more.`);
  find("#left-out").replaceChildren(...items.map((item) => element("li", {}, ...withCode(item))));
}

function row({ name, kind, missing, distinct, examples, problem }) {
  const choices = [new Option("not used", ""), ...USES.map((use) => new Option(use))];
  const use = element("select", { ariaLabel: `Use of ${name}` }, ...choices);
  Object.assign(use.dataset, { column: name, kind });
  use.onchange = () => {
    formula.value = withUse(formula.value, name, use.value);
    formula.dispatchEvent(new Event("input", { bubbles: true }));
  };
  const facts = problem
    ? withCode(problem)
    : [
        `${kind}, ${counted(distinct, "value")}`,
        missing && `, ${missing.toLocaleString("en")} missing`,
      ];
  const holds = element("td", {}, ...facts.filter(Boolean), hint(examples.join(" · ")));
  return element("tr", {}, element("th", { scope: "row" }, name), holds, element("td", {}, use));
}

function showUses() {
  const useOf = usesIn(formula.value);
  for (const select of form.querySelectorAll("#columns select")) {
    select.value = useOf(select.dataset.column);
    select.classList.toggle("used", select.value !== "");
  }
}
