/** Saving rows as CSV. */

import { element } from "#dom";

/** A leading apostrophe keeps a spreadsheet from running a label as a formula. */
function field(value) {
  if (typeof value === "number") return Number.isNaN(value) ? "" : String(+value.toFixed(4));
  const text = /^[=+\-@\t\r]/.test(value) ? `'${value}` : value;
  return /[",;\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

/** A button that saves what `rows` returns. The byte order mark tells Excel that it is UTF-8. */
export function csvButton(id, title, rows) {
  function click() {
    const lines = rows().map((row) => `${row.map(field).join(",")}\r\n`);
    const href = URL.createObjectURL(new Blob(["\ufeff", lines.join("")], { type: "text/csv" }));
    element("a", { href, download: `${id}.csv` }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  }
  const attributes = { type: "button", "aria-label": `CSV of ${title}`, "data-key": `${id} csv` };
  return element("button", { ...attributes, click }, "CSV");
}
