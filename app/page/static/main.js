// The page's three views, by the address: the form at #, the list at #models, one at #model=ID.

import { find, hint } from "./dom.js";
import { attempt } from "./errors.js";
import { readColumns, startFitting } from "./fit.js";
import { PROBE, call, read, startKeys } from "./key.js";
import { openList, startList } from "./list.js";
import { openModel, startModel } from "./model.js";
import { optionsOf, without } from "./options.js";

/** The request behind each model that this page has fitted. Such a model shows below the form. */
const origins = new Map();

async function show() {
  const place = new URLSearchParams(location.hash.slice(1));
  const [model, isList] = [place.get("model"), place.has("models")];
  const hasForm = model ? origins.has(model) : !isList;
  find("#fit").hidden = !hasForm;
  find("#list").hidden = Boolean(model) || !isList;
  find("#model").hidden = !model;
  find('nav [href="#"]').ariaCurrent = hasForm ? "page" : null;
  find('nav [href="#models"]').ariaCurrent = isList ? "page" : null;
  if (model) {
    find("#model h2").focus();
    if (hasForm) find("#model").scrollIntoView();
    await openModel(model, origins.get(model));
  } else if (isList) {
    find("#list h2").focus();
    await openList();
  } else {
    // Asked for now, a key does not cost an upload that would be refused.
    await call(PROBE).catch(() => {});
  }
}

const startup = find("#startup");
const status = startup.appendChild(hint());
startKeys(() => {
  readColumns();
  show();
});
attempt(startup, status, "Loading…", async (signal) => {
  const description = await read({ path: "openapi.json" }, signal);
  const reading = without(optionsOf(description, "post", "/columns"), ["data"]);
  startFitting(optionsOf(description, "post", "/fit"), reading, (id, ...origin) => {
    origins.set(id, origin);
    location.hash = `model=${id}`;
  });
  startModel(optionsOf(description, "post", "/predict"), reading);
  startList(optionsOf(description, "get", "/models"));
  addEventListener("hashchange", show);
  show();
});
