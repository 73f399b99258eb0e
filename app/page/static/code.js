// The last request, written out for curl and for Python. The key itself is never shown.

import { find } from "./dom.js";
import { base, pairs, session } from "./service.js";

const shell = (word) => (/^[\w./:=@-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

function python(value) {
  if (value === null) return "None";
  if (typeof value === "boolean") return value ? "True" : "False";
  if (Array.isArray(value)) return `[${value.map(python).join(", ")}]`;
  if (typeof value !== "object") return JSON.stringify(value);
  const items = Object.entries(value).map(([key, item]) => `${python(key)}: ${python(item)}`);
  return `{${items.join(", ")}}`;
}

function forCurl({ method, path, headers = {}, json, file, options, saveAs }) {
  const lines = [`curl ${method === "PUT" ? "-X PUT " : ""}${shell(base + path)}`];
  if (session.get("key")) lines.push('-H "Authorization: Bearer $PLM_KEY"');
  for (const header of Object.entries(headers)) lines.push(`-H ${shell(header.join(": "))}`);
  if (json) lines.push(`--json ${shell(JSON.stringify(json))}`);
  if (file) {
    // To -F, a comma, a semicolon and a leading @ or < have meanings of their own.
    const name = /^\w[\w.-]*$/.test(file.name) ? file.name : JSON.stringify(file.name);
    lines.push(`-F ${shell(`data=@${name}`)}`);
    for (const pair of pairs(options)) lines.push(`--form-string ${shell(pair.join("="))}`);
  }
  if (saveAs) lines.push(`-o ${shell(saveAs)}`);
  return lines.join(" \\\n  ");
}

function forPython({ method = "GET", path, headers = {}, json, file, options, saveAs }) {
  const fields = Object.entries(headers).map((header) => header.map(python).join(": "));
  const hasKey = session.get("key");
  if (hasKey) fields.unshift('"Authorization": "Bearer " + os.environ["PLM_KEY"]');
  return [
    hasKey && "import os",
    "import httpx\n",
    `reply = httpx.${method.toLowerCase()}(`,
    `    ${python(base + path)},`,
    fields.length && `    headers={${fields.join(", ")}},`,
    json && `    json=${python(json)},`,
    file && `    files={"data": open(${python(file.name)}, "rb")},`,
    file && `    data=${python(options)},`,
    "    timeout=None,",
    ").raise_for_status()",
    saveAs
      ? `with open(${python(saveAs)}, "wb") as file:\n    file.write(reply.content)`
      : "print(reply.json())",
  ]
    .filter(Boolean)
    .join("\n");
}

/** `inLibrary` holds the options of a fit that `plm.fit` takes too. */
export function showCode(request, inLibrary) {
  find("#curl").textContent = forCurl(request);
  find("#python").textContent = forPython(request);
  if (!inLibrary) return;
  const { formula, ...options } = inLibrary;
  const keywords = Object.entries(options).map(([name, value]) => `, ${name}=${python(value)}`);
  find("#python").append(
    "\n\n# Or with no service, from a data frame:",
    `\n# model = plm.fit(frame, ${python(formula)}${keywords.join("")})`,
  );
}
