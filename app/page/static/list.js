// Earlier models, newest first, each with its aliases.

import { counted, element, find, hint } from "./dom.js";
import { attempt } from "./errors.js";
import { read } from "./key.js";
import { addFields, remember, valuesIn, without } from "./options.js";
import { pairs } from "./service.js";

const [form, list, older] = ["#filter", "#models", "#older"].map((id) => find(id));
const address = (path, options) => `${path}?${new URLSearchParams(pairs(options))}`;

export function startList(options) {
  addFields(find(".fields", form), without(options, ["limit", "cursor"]));
  remember(form);
  form.onsubmit = (event) => {
    event.preventDefault();
    openList();
  };
}

export function openList() {
  list.replaceChildren();
  older.hidden = true;
  return load(async (signal) => addPage(valuesIn(form), await aliasesByModel(signal), signal));
}

const load = (work) => attempt(form, find("[role=status]", form), "Loading…", work);

async function addPage(filter, aliases, signal) {
  const { items, next } = await read({ path: address("models", filter) }, signal);
  list.append(...items.map((model) => item(model, aliases.get(model.id) ?? [])));
  older.hidden = !next;
  older.onclick = () => load((again) => addPage({ ...filter, cursor: next }, aliases, again));
  if (list.children.length) return "";
  return Object.keys(filter).length
    ? "No model fits the filter."
    : "No models yet. Start under Fit.";
}

async function aliasesByModel(signal) {
  const found = new Map();
  for (let cursor = ""; cursor !== null;) {
    const page = await read({ path: address("aliases", { limit: 1000, cursor }) }, signal);
    for (const { name, model_id: id } of page.items)
      found.set(id, [...(found.get(id) ?? []), name]);
    cursor = page.next;
  }
  return found;
}

function item({ id, formula, family, n, created_at: created, tags }, aliases) {
  const when = new Date(created).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
  return element(
    "li",
    {},
    element("a", { href: `#model=${id}` }, element("code", {}, formula)),
    ...aliases.map((name) => element("span", { className: "alias" }, name)),
    hint([when, family, counted(n, "row"), ...tags].join(" · ")),
  );
}
