/**
 * A table whose rows sort, whose numbers are links, and which saves itself as CSV.
 *
 * Rows are numbers. A column has a `heading`, and for a row its `value` and its `link`. It may
 * have `places` of decimals, be `signed`, or have a `bar`: true, or the value of a full one.
 */

import { csvButton } from "#csv";
import { element, number, signed } from "#dom";
import { addressOf, NO_WORD } from "#filter";
import { grid, section } from "#grid";

const FIRST_ROWS = 12;
const MOST_ROWS = { screen: 2000, print: 10_000 };

/**
 * The first `count` rows by `order`: a column's heading, after a minus sign for the largest first.
 * Only rows that beat the last of those found so far are sorted.
 */
export function sorted(rows, columns, order = "", count = rows.length) {
  const column = columns.find(({ heading }) => heading === order.replace(/^-/, ""));
  if (!column) return Array.from(rows.slice(0, count));
  const sign = order.startsWith("-") ? -1 : 1;
  const compare = (a, b) => (a === b ? 0 : a < b ? -sign : sign);
  const leading = (found) => found.sort((a, b) => compare(a.key, b.key)).slice(0, count);
  let [found, last] = [[]];
  for (let place = 0; place < rows.length; place++) {
    const value = column.value(rows[place]);
    const key = typeof value === "string" ? value.toLowerCase() : value || 0;
    if (last && compare(key, last.key) >= 0) continue;
    if (found.push({ row: rows[place], key }) < 2 * count + 100) continue;
    found = leading(found);
    last = found.at(-1);
  }
  return leading(found).map(({ row }) => row);
}

export function csvRows(rows, columns, order) {
  const cells = sorted(rows, columns, order).map((row) => columns.map(({ value }) => value(row)));
  return [columns.map(({ heading }) => heading), ...cells];
}

/** How many of `count` rows to draw, and a line that says so and leads to more. */
export function paging({ state, medium }, id, count, first, most) {
  const asked = Math.max(Number(state[`rows.${id}`]) || 0, first);
  const size = Math.min(medium === "print" || count < 1.5 * asked ? count : asked, most[medium]);
  const href = addressOf(state, { [`rows.${id}`]: 5 * size });
  const more =
    size < most[medium]
      ? element("a", { href, class: "more", "data-key": `${id} more` }, "Show more")
      : "Narrow the filter, or save the CSV, which has all.";
  const line = element("p", { class: "note rest" }, `${number(size)} of ${number(count)}. `, more);
  return [size, size < count && line];
}

function headCell({ state }, id, order, { heading, value }, row) {
  const isText = row === undefined || typeof value(row) === "string";
  const direction = { [heading]: "ascending", [`-${heading}`]: "descending" }[order];
  const descends = direction ? direction === "ascending" : !isText;
  const href = addressOf(state, { [`sort.${id}`]: (descends ? "-" : "") + heading });
  const attributes = { scope: "col", class: isText && "label", "aria-sort": direction };
  return element("th", attributes, element("a", { href }, heading));
}

function bodyCell(column, row, most) {
  const value = column.value(row);
  const isText = typeof value === "string";
  const text = isText ? value || NO_WORD : (column.signed ? signed : number)(value, column.places);
  const href = (isText || value) && column.link?.(row);
  const share = column.bar && `--share:${(100 * value) / most || 0}%`;
  const attributes = {
    class: isText ? "label" : column.bar ? "bar" : !value && "zero",
    style: share,
  };
  return element("td", attributes, href ? element("a", { href }, text) : text);
}

/** A click beside a row's links follows the first. */
function click({ target, currentTarget }) {
  if (!target.closest("a") && getSelection().isCollapsed) currentTarget.querySelector("a")?.click();
}

/** `order` is the default one, and `isChosen` tells the rows that the filter names. */
export function table(view, { rows, columns: listed, order, isChosen, tools, ...about }) {
  const [columns, id] = [listed.filter(Boolean), about.id];
  const chosenOrder = view.state[`sort.${id}`] ?? order;
  const [size, rest] = paging(view, id, rows.length, FIRST_ROWS, MOST_ROWS);
  const shown = sorted(rows, columns, chosenOrder, size);
  const fullBars = columns.map(({ bar, value }) =>
    bar === true ? shown.reduce((most, row) => Math.max(most, value(row) || 0), 0) : bar,
  );
  const head = columns.map((column) => headCell(view, id, chosenOrder, column, shown[0]));
  const body = shown.map((row) =>
    element(
      "tr",
      { click, "aria-selected": isChosen?.(row) && "true" },
      columns.map((column, place) => bodyCell(column, row, fullBars[place])),
    ),
  );
  const content = size
    ? grid(id, { class: "ranked" }, element("tr", {}, head), body)
    : element("p", { class: "note" }, "None.");
  const csv = csvButton(id, about.title, () => csvRows(rows, columns, chosenOrder));
  return section(about, [content, rest], [tools, csv]);
}
