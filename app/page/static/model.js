// One model: its report, and what can be done with it.

import { showCode } from "./code.js";
import { element, find, saveFile } from "./dom.js";
import { attempt, cancel, onSubmit } from "./errors.js";
import { call, read } from "./key.js";
import { addFields, chosenFile, remember, valuesIn, without } from "./options.js";
import { scores } from "./scores.js";
import { Problem } from "./service.js";

const [score, alias, downloads] = ["#score", "#alias", "#download"].map((id) => find(id));
const move = find("#move-alias");
let modelId;

export function startModel(options, reading) {
  const elsewhere = ["data", "dataset_id", "model_id", ...Object.keys(reading)];
  addFields(find("#score-options"), without(options, elsewhere));
  addFields(find("#score-reading .fields"), reading);
  remember(score);
  remember(alias);
  alias.oninput = () => (move.hidden = true);
  onSubmit(score, "Scoring…", scoreFile);
  onSubmit(alias, "Naming…", nameAlias);
  onSubmit(downloads, "Preparing…", (signal, { value, dataset }) => {
    const saveAs = `model-${modelId}.${dataset.ending}`;
    return download({ path: `models/${modelId}/${value}`, saveAs }, signal);
  });
}

/** Show the model with this id or alias. `origin` is the fit that has just made it, if any. */
export function openModel(name, origin) {
  [score, alias, downloads].forEach(cancel);
  find("#model-parts").hidden = move.hidden = true;
  find("#model-id").textContent = name;
  find("#scores").replaceChildren();
  find("#report").replaceChildren();
  const area = find("#opening");
  return attempt(area, find("[role=status]", area), "Drawing the report…", async (signal) => {
    const request = { path: `models/${encodeURIComponent(name)}` };
    ({ id: modelId } = await read(request, signal));
    find("#model-id").textContent = modelId;
    showCode(...(origin ?? [request]));
    find("#model-parts").hidden = false;
    const report = await call({ path: `models/${modelId}/report` }, signal);
    await showReport(await report.text());
  });
}

/** The frame runs no script and fetches nothing. It grows with the report, so the page scrolls. */
async function showReport(html) {
  const frame = element("iframe", { title: "Report", sandbox: "allow-same-origin" });
  frame.src = "page/frame.html";
  await new Promise((loaded) => {
    frame.onload = loaded;
    find("#report").replaceChildren(frame);
  });
  const root = frame.contentDocument.documentElement;
  root.innerHTML = html;
  new ResizeObserver(() => (frame.height = root.offsetHeight + 1)).observe(root);
}

async function download(request, signal) {
  saveFile(await (await call(request, signal)).blob(), request.saveAs);
  showCode(request);
}

async function scoreFile(signal) {
  find("#scores").replaceChildren();
  const options = { model_id: modelId, ...valuesIn(score) };
  const request = { method: "POST", path: "predict", file: chosenFile(score), options };
  const reply = await read(request, signal);
  showCode(request);

  const save = element("button", { className: "quiet" }, "Download all as CSV");
  const actions = element(
    "div",
    { className: "actions" },
    save,
    element("span", { role: "status" }),
  );
  const form = element("form", { id: "save-scores" }, actions);
  const asCsv = { ...request, headers: { Accept: "text/csv" }, saveAs: "predictions.csv" };
  onSubmit(form, "Preparing…", (saving) => download(asCsv, saving));
  find("#scores").replaceChildren(...scores(reply), form);
}

/** Programs may depend on an alias that exists, so it moves only when the user says so. */
async function nameAlias(signal, button) {
  const name = alias.elements.alias.value.trim();
  if (!/^[a-z][\w.-]*$/i.test(name)) {
    const rule =
      "Start with a letter, and go on with letters, digits, dots, hyphens or underscores.";
    throw new Problem(rule, { field: "alias" });
  }
  const path = `aliases/${name}`;
  const headers = button === move ? { "If-Match": `"${move.value}"` } : { "If-None-Match": "*" };
  const request = { method: "PUT", path, headers, json: { model_id: modelId } };
  move.hidden = true;
  try {
    await call(request, signal);
    showCode(request);
  } catch (problem) {
    if (problem.status !== 412) throw problem;
    const { model_id: holder } = await read({ path }, signal);
    if (holder !== modelId) {
      Object.assign(move, { hidden: false, value: holder });
      const warning = `\`${name}\` already names model ${holder}. If you move it, programs that use it get this model.`;
      throw new Problem(warning, { field: "alias" });
    }
  }
  return `${name} now names this model.`;
}
