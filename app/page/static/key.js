// The key: asked for when the service wants one, and kept for this tab alone.

import { find } from "./dom.js";
import { clearError, onSubmit } from "./errors.js";
import { Problem, send, session } from "./service.js";

const dialog = find("#key-dialog");
const form = find("#key");
const opener = find("#change-key");

export const PROBE = { path: "models?limit=1" };

/** `send`, which waits for a key and tries again when the service asks for one. */
export async function call(request, signal) {
  try {
    return await send(request, signal);
  } catch (problem) {
    if (problem.code !== "unauthenticated") throw problem;
    if (await askForKey()) return send(request, signal);
    throw new Problem("This needs a key. Give one under Key, at the top of the page.");
  }
}

export const read = async (request, signal) => (await call(request, signal)).json();

function askForKey() {
  opener.hidden = false;
  if (!dialog.open) {
    dialog.returnValue = "";
    clearError(form);
    dialog.showModal();
  }
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => resolve(dialog.returnValue), { once: true });
  });
}

/** `changed` runs after a key that was given unasked. */
export function startKeys(changed) {
  opener.hidden = !session.get("key");
  opener.onclick = async () => (await askForKey()) && changed();
  find("#forget-key").onclick = () => {
    session.set("key", null);
    dialog.close();
  };
  onSubmit(form, "Checking…", async (signal) => {
    const key = form.elements.key.value.trim();
    const wrong = new Problem("The service does not know this key.", { field: "key" });
    if (!/^[ -~]+$/.test(key)) throw wrong;
    await send(PROBE, signal, key).catch((problem) => {
      throw problem.status === 401 ? wrong : problem;
    });
    session.set("key", key);
    form.reset();
    dialog.close("given");
  });
}
