// The first rows of a reply of /predict, and what to know about the rest.

import { counted, element, hint } from "./dom.js";

const SHOWN = 10;
const ERRORS = ["mae", "rmse", "accuracy", "log_loss", "pinball_loss", "share_below"];
const GROUPS = ["quantiles", "probabilities", "terms"];

const figure = (value) =>
  typeof value === "number" ? String(Number(value.toPrecision(6))) : (value ?? "");

export function scores(reply) {
  const { predictions, lower, upper, skipped, extrapolated, metrics } = reply;
  const keys = Object.entries(reply.keys ?? {});
  const answers = [
    ...Object.entries({ predictions, lower, upper }).filter(([, values]) => values),
    ...GROUPS.flatMap((group) =>
      Object.entries(reply[group] ?? {}).map(([name, values]) => [`${group}[${name}]`, values]),
    ),
  ];
  const notes = new Map([
    ...extrapolated.map((row) => [row, "extrapolated"]),
    ...skipped.map(({ row, reason }) => [row, reason]),
  ]);
  const line = (tag, cells) => element("tr", {}, ...cells.map((cell) => element(tag, {}, cell)));
  const rows = predictions
    .slice(0, SHOWN)
    .map((_, row) =>
      line("td", [
        row,
        ...keys.map(([, values]) => String(values[row] ?? "")),
        ...answers.map(([, values]) => figure(values[row])),
        notes.get(row),
      ]),
    );
  const head = line("th", ["row", ...[...keys, ...answers].map(([name]) => name), "note"]);
  const table = element("table", {}, element("thead", {}, head), element("tbody", {}, ...rows));
  const errors = ERRORS.filter((name) => metrics?.[name] != null);
  const facts = [
    `Scored ${counted(predictions.length - skipped.length, "row")}.`,
    skipped.length &&
      `Skipped ${counted(skipped.length, "row")}. In row ${skipped[0].row}: ${skipped[0].reason}`,
    extrapolated.length &&
      `Outside the range of the training data: ${counted(extrapolated.length, "row")}.`,
    errors.length &&
      `Against the file's own response: ${errors.map((name) => `${name} ${figure(metrics[name])}`).join(", ")}.`,
  ];
  return [
    element(
      "ul",
      { role: "status" },
      ...facts.filter(Boolean).map((fact) => element("li", {}, fact)),
    ),
    element(
      "div",
      { className: "sideways", tabIndex: 0, role: "region", ariaLabel: "Predictions" },
      table,
    ),
    hint(predictions.length > SHOWN && `These are the first ${SHOWN} rows.`),
  ];
}
