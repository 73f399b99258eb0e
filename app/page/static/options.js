// Fields for options, made from the API's own description of them.

import { element, find, hint, withCode } from "./dom.js";
import { Problem, session } from "./service.js";

const schemas = new WeakMap();

/** The options of a route, by name: those of its form, or else of its query. */
export function optionsOf(description, method, path) {
  const resolved = (schema) => {
    const { $ref, anyOf, ...own } = schema;
    const target = $ref && description.components.schemas[$ref.split("/").pop()];
    const kinds = anyOf?.map(resolved).filter((kind) => kind.type !== "null");
    const widest = target ?? kinds?.find((kind) => kind.type === "array") ?? kinds?.[0];
    return { ...widest, ...own };
  };
  const { requestBody, parameters } = description.paths[path][method];
  const entries = requestBody
    ? Object.entries(resolved(requestBody.content["multipart/form-data"].schema).properties)
    : parameters.map(({ name, schema, description }) => [name, { description, ...schema }]);
  return Object.fromEntries(entries.map(([name, schema]) => [name, resolved(schema)]));
}

export const without = (options, names) =>
  Object.fromEntries(Object.entries(options).filter(([name]) => !names.includes(name)));

/** Every field starts empty, which leaves the choice to the service. */
export function addFields(box, options) {
  const form = box.closest("form");
  for (const [name, schema] of Object.entries(options)) {
    const id = `${form.id}-${name}`;
    const choices = schema.type === "boolean" ? ["true", "false"] : schema.enum;
    const unset = schema.default == null ? "default" : `${schema.default} (default)`;
    const input = choices
      ? element("select", {}, new Option(unset, ""), ...choices.map((c) => new Option(c)))
      : element("input", { spellcheck: false, autocapitalize: "off", autocomplete: "off" });
    Object.assign(input, { id, name });
    input.setAttribute("aria-describedby", `${id}-hint`);
    if (!choices && /\bcolumns?\b/i.test(schema.description)) input.setAttribute("list", "names");
    schemas.set(input, schema);
    const help = hint(...withCode(schema.description ?? ""));
    help.id = `${id}-hint`;
    if (schema.type === "array") help.append(" Separate several with commas.");
    const label = element("label", { htmlFor: id }, name);
    box.append(element("div", { className: "field" }, label, input, help));
  }
}

/** The options that are filled in within `area`, each in the type that its schema gives. */
export function valuesIn(area) {
  const filled = [...area.querySelectorAll("[name]")].filter(
    (input) => schemas.has(input) && input.value.trim(),
  );
  return Object.fromEntries(filled.map((input) => [input.name, valueOf(input)]));
}

function valueOf(input) {
  const [text, schema] = [input.value.trim(), schemas.get(input)];
  if (schema.type !== "array") return typed(text, schema);
  if (!text.startsWith("[")) return text.split(",").map((item) => typed(item.trim(), schema.items));
  try {
    return JSON.parse(text);
  } catch {
    throw new Problem('Write a list as `a, b` or as `["a", "b"]`.', { field: input.name });
  }
}

function typed(text, { type } = {}) {
  if (type === "boolean") return text === "true";
  const isNumber = ["integer", "number"].includes(type) && text && Number.isFinite(Number(text));
  return isNumber ? Number(text) : text;
}

/** Keep what is typed over a reload, and name the options that a closed section hides. */
export function remember(form) {
  const inputs = [...form.querySelectorAll("[name]:not([type=file])")];
  const saved = session.get(form.id) ?? {};
  for (const input of inputs) input.value = saved[input.name] ?? "";
  const note = () => {
    session.set(form.id, Object.fromEntries(inputs.map((input) => [input.name, input.value])));
    for (const section of form.querySelectorAll("details")) {
      const set = inputs.filter((input) => input.value && section.contains(input));
      const { dataset } = find("summary", section);
      if (set.length) dataset.set = set.map((input) => input.name).join(", ");
      else delete dataset.set;
    }
  };
  form.addEventListener("input", note);
  note();
}

export function chosenFile(form) {
  const [file] = form.elements.data.files;
  if (!file) throw new Problem("Choose a file first.", { field: "data" });
  return file;
}
