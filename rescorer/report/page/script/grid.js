/** A table that is one stop of the Tab key, and within which the arrow keys move. */

import { byId, element } from "#dom";

const PAGE = 10;
const MOVES = {
  ArrowUp: [-1, 0],
  ArrowDown: [1, 0],
  ArrowLeft: [0, -1],
  ArrowRight: [0, 1],
  PageUp: [-PAGE, 0],
  PageDown: [PAGE, 0],
  Home: [0, -Infinity],
  End: [0, Infinity],
};

const within = (list, place) => list[Math.max(0, Math.min(list.length - 1, place))];

/** What takes the focus for a cell: its link, or else the cell itself. */
function focusOf(cell) {
  const target = cell.querySelector("a") ?? cell;
  if (!target.hasAttribute("tabindex")) target.tabIndex = -1;
  return target;
}

/** A name for the focused control, by which `controlOf` finds it in a page that is drawn again. */
export function focusKey() {
  const cell = document.activeElement.closest("td, th");
  if (!cell) return document.activeElement.dataset.key;
  return `${cell.closest("section").id} ${cell.parentElement.rowIndex} ${cell.cellIndex}`;
}

export function controlOf(key = "") {
  const [id, row, column] = key.split(" ");
  const cell = byId(id)?.querySelector("table")?.rows[row]?.cells[column];
  return cell ? focusOf(cell) : document.querySelector(`[data-key="${CSS.escape(key)}"]`);
}

function keydown(event) {
  const [move, cell] = [MOVES[event.key], event.target.closest("td, th")];
  if (event.key === " ") event.target.click();
  else if (!move || event.altKey || event.metaKey) return;
  else {
    const { cells } = within(event.currentTarget.rows, cell.parentElement.rowIndex + move[0]);
    focusOf(within(cells, cell.cellIndex + move[1])).focus();
  }
  event.preventDefault();
}

function focusin({ currentTarget, target }) {
  currentTarget.querySelector('[tabindex="0"]').tabIndex = -1;
  target.tabIndex = 0;
}

/** `head` is a row, and `body` the others. Tab reaches `entry`, or else the first row's start. */
export function grid(id, attributes, head, body, entry) {
  const table = element(
    "table",
    { role: "grid", "aria-labelledby": `${id}-title`, keydown, focusin, ...attributes },
    element("thead", {}, head),
    element("tbody", {}, body),
  );
  for (const link of table.querySelectorAll("a")) link.tabIndex = -1;
  focusOf(entry ?? (body[0] ?? head).children[0]).tabIndex = 0;
  return element("div", { class: "wide" }, table);
}

/** A titled part of the page. Its tools follow its content in the order of the Tab key. */
export function section({ id, title, note }, content, tools) {
  return element(
    "section",
    { id, "aria-labelledby": `${id}-title` },
    element("h2", { id: `${id}-title` }, title),
    note && element("p", { class: "note" }, note),
    content,
    element("div", { class: "tools" }, tools),
  );
}
