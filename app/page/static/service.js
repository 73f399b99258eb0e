// Calls to the public API. Paths are relative to the page, so they hold under any prefix.

export const base = new URL(".", location.href).href;

/** A refusal. `field` names the input at fault, where the page itself knows it. */
export class Problem extends Error {
  constructor(detail, { status = 0, code = "", field = null } = {}) {
    super(detail);
    Object.assign(this, { status, code, field });
  }
}

// Services under different prefixes of one host share its storage.
export const session = {
  get: (name) => JSON.parse(sessionStorage.getItem(base + name)),
  set: (name, value) => sessionStorage.setItem(base + name, JSON.stringify(value)),
};

/** One attempt at `{method, path, headers}` with a body of `json`, or of `file` and `options`. */
export async function send(request, signal, key = session.get("key")) {
  const headers = { ...request.headers, ...(key && { Authorization: `Bearer ${key}` }) };
  if (request.json) headers["Content-Type"] = "application/json";
  let reply;
  try {
    const { method, path } = request;
    reply = await fetch(base + path, { method, headers, body: bodyOf(request), signal });
  } catch {
    signal?.throwIfAborted();
    throw await whyUnsent(request.file);
  }
  if (reply.ok) return reply;
  const { detail, code } = await reply.json().catch(() => ({}));
  const { status } = reply;
  throw new Problem(detail ?? `The gateway answered ${status}. Try again.`, { status, code });
}

/** A form's fields as pairs. A list repeats its name. */
export const pairs = (options) =>
  Object.entries(options).flatMap(([name, value]) =>
    [value].flat().map((item) => [name, typeof item === "string" ? item : JSON.stringify(item)]),
  );

function bodyOf({ json, file, options }) {
  if (!file) return json && JSON.stringify(json);
  const form = new FormData();
  for (const pair of pairs(options)) form.append(...pair);
  form.append("data", file);
  return form;
}

async function whyUnsent(file) {
  try {
    await file?.slice(0, 1).arrayBuffer();
    return new Problem("The service cannot be reached. Check that it is running, and try again.");
  } catch {
    return new Problem("The file has changed or moved. Choose it again.", { field: "data" });
  }
}
