// The formula is the one record of what is picked. A pick changes that column's term in its text,
// and leaves all else as it was typed.

const TERMS = {
  linear: (name) => name,
  category: (name) => `C(${name})`,
  curve: (name) => `s(${name})`,
};
const TOKEN = /`(?:\\.|[^`\\])*`|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|./gsu;

export const USES = ["response", ...Object.keys(TERMS)];

const spelled = (name) =>
  /^[\p{L}_][\p{L}\p{N}_.]*$/u.test(name) ? name : `\`${name.replace(/[`\\]/g, "\\$&")}\``;

/** Split at a sign that stands outside all brackets and quotes. */
function split(text, sign) {
  const parts = [""];
  let depth = 0;
  for (const [token] of text.matchAll(TOKEN)) {
    depth += "([".includes(token) - ")]".includes(token);
    if (token === sign && depth === 0) parts.push("");
    else parts[parts.length - 1] += token;
  }
  return parts.map((part) => part.trim());
}

function parse(formula) {
  const [main, ...rest] = split(formula, "|");
  const sides = split(main, "~");
  const response = sides.length > 1 ? sides.shift() : "";
  return { response, terms: split(sides.join(" ~ "), "+").filter(Boolean), rest };
}

/** A function from a column's name to its use in `formula`, or to "" if it has no plain one. */
export function usesIn(formula) {
  const { response, terms } = parse(formula);
  const present = new Set(terms);
  return (column) => {
    const name = spelled(column);
    if (response === name) return "response";
    return Object.keys(TERMS).find((use) => present.has(TERMS[use](name))) ?? "";
  };
}

export function withUse(formula, column, use) {
  const name = spelled(column);
  let { response, terms, rest } = parse(formula);
  const own = Object.values(TERMS).map((term) => term(name));
  terms = terms.filter((term) => !own.includes(term));
  if (use === "response") response = name;
  else if (response === name) response = "";
  if (use in TERMS) terms.push(TERMS[use](name));
  return [`${response} ~ ${terms.join(" + ")}`, ...rest].join(" | ").trim().replace(/^~$/, "");
}
