/** The matrix of phone errors: a system's counts, or the change between the two. */

import { csvButton } from "#csv";
import { element, number, signed } from "#dom";
import { addressOf } from "#filter";
import { grid, section } from "#grid";
import { phoneMatrix } from "#model";

const MOST_PHONES = 80;
const PRINTED_COLUMNS = 32; // As many as fit across paper at full size.
const HEATS = 8; // The style sheet has a colour for each.
const MAPS = { hypothesis: [1, 0], baseline: [0, 1], change: [1, -1] };

function describe(reference, hypothesis) {
  if (!reference) return `${hypothesis} inserted`;
  return hypothesis ? `${reference} recognised as ${hypothesis}` : `${reference} deleted`;
}

function short(value, format) {
  return Math.abs(value) < 1000 ? format(value) : `${format(value / 1000)}k`;
}

/** The phones with the most errors, in the order of their classes; then the gap. */
function shownPhones(size, count) {
  const all = Array.from({ length: size }, (_, code) => code);
  const errors = all.map((a) => all.reduce((sum, b) => sum + count(a, b) + count(b, a), 0));
  const most = all.toSorted((a, b) => errors[b] - errors[a]).slice(0, MOST_PHONES);
  return [...most.sort((a, b) => a - b), size];
}

/** Mark the heads of the row and the column, which are far from a cell in the middle. */
function markHeads({ currentTarget, target }) {
  for (const head of currentTarget.querySelectorAll(".current")) head.classList.remove("current");
  const cell = target.closest("th ~ td");
  if (!cell) return;
  cell.parentElement.querySelector("th").classList.add("current");
  currentTarget.rows[0].cells[cell.cellIndex].classList.add("current");
}

function mapLinks(state, chosen) {
  return Object.keys(MAPS).map((map) => {
    const attributes = { "aria-current": map === chosen && "true", "data-key": `map ${map}` };
    return element("a", { href: addressOf(state, { map }), class: "tab", ...attributes }, map);
  });
}

export function heatMap({ model, selection, state }) {
  const { phones, phoneClasses, isCompared } = model;
  const scope = selection.ignoring("phonePair");
  const size = phones.length + 1;
  const matrices = model.systems.map((_, at) => phoneMatrix(model, at, scope.phoneErrors(at)));
  const map = isCompared && Object.hasOwn(MAPS, state.map) ? state.map : "hypothesis";
  const countsAt = (a, b) => matrices.map((count) => count(a, b));
  const valueAt = (a, b) =>
    countsAt(a, b).reduce((sum, n, system) => sum + MAPS[map][system] * n, 0);
  const codes = shownPhones(phones.length, matrices[0]);
  const label = (code) => phones[code] ?? "";
  const classOf = (place) => phoneClasses[codes[place]] ?? "";
  const opens = (place) => place === 0 || classOf(place) !== classOf(place - 1);

  // One scale ends at the commonest substitution. By the square root, a few do not hide the rest.
  let [most, entry] = [1];
  for (const a of codes.slice(0, -1)) {
    for (const b of codes.slice(0, -1)) most = Math.max(most, ...countsAt(a, b));
  }

  function cell(a, b, place) {
    const [counts, value, edge] = [countsAt(a, b), valueAt(a, b), opens(place) ? "edge" : ""];
    if (!counts.some((count, system) => count * MAPS[map][system])) {
      return element("td", { class: a === b && label(a) ? `${edge} right` : edge || undefined });
    }
    const system = map === "baseline" || value < 0 ? 1 : 0;
    const before = isCompared ? `, baseline ${number(counts[1])}` : "";
    const title = `${describe(label(a), label(b))}: ${number(counts[0])}${before}`;
    const href = scope.link({ phone: label(a), as: label(b) }, system);
    const heat = Math.ceil(HEATS * Math.sqrt(Math.min(Math.abs(value) / most, 1)));
    const isChosen = state.phone === label(a) && state.as === label(b);
    const text = short(value, map === "change" ? signed : number);
    const made = element(
      "td",
      {
        class: `${edge} ${value > 0 ? "more" : "fewer"} heat-${heat}`,
        "aria-selected": isChosen && "true",
      },
      element("a", { href, title, "aria-label": `${text}: ${title}` }, text),
    );
    entry = isChosen ? made : (entry ?? made);
    return made;
  }

  function headOf(code, scopeName, key, gapName) {
    const text = label(code) || gapName;
    const attributes = {
      href: scope.link({ [key]: label(code) }),
      class: text.length > 2 && "long",
    };
    return element("th", { scope: scopeName }, element("a", attributes, text));
  }

  const head = codes.map((code) => headOf(code, "col", "as", "deleted"));
  const body = codes.map((a, row) =>
    element(
      "tr",
      { class: opens(row) && "edge" },
      element("td", { class: "class" }, opens(row) && classOf(row).replace("other", "")),
      headOf(a, "row", "phone", "inserted"),
      codes.map((b, place) => cell(a, b, place)),
    ),
  );
  const corner = [0, 1].map(() => element("td", { class: "class" }));
  const fit = Math.min(1, PRINTED_COLUMNS / (codes.length + 8));
  const attributes = { class: "heat", style: `--fit:${fit}`, mouseover: markHeads };
  const content = grid("matrix", attributes, element("tr", {}, corner, head), body, entry);
  content.firstChild.addEventListener("focusin", markHeads);
  const all = Array.from({ length: size }, (_, code) => code);
  const rows = () => [
    ["reference", ...all.map((b) => label(b) || "deleted")],
    ...all.map((a) => [label(a) || "inserted", ...all.map((b) => valueAt(a, b))]),
  ];
  const note = [
    "Rows are the reference's phones, and columns the recognised ones.",
    map === "change" && "A minus sign, on blue, is fewer errors than the baseline.",
    codes.length < size && `These are the ${MOST_PHONES} of ${size - 1} with the most errors.`,
  ];
  const about = { id: "matrix", title: "Phone confusions", note: note.filter(Boolean).join(" ") };
  const tools = [
    ...(isCompared ? mapLinks(state, map) : []),
    csvButton("matrix", about.title, rows),
  ];
  return section(about, content, tools);
}
