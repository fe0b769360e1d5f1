/** One utterance: its reference, baseline and hypothesis aligned, and its errors' causes. */

import { counted, element, number, signed } from "#dom";
import { addressOf, NO_WORD, WITHIN, without } from "#filter";
import { CONFIDENCE_STEPS, EMPTY, GAP, RIGHT } from "#model";

const [SHORT, CONTEXT, MOST_COLUMNS, MOST_CAUSES] = [60, 5, 120, 8];

const isError = (system, column) => system.kinds[column] % EMPTY !== RIGHT;

/** A long utterance is cut to the surroundings of the columns that are marked. */
function shownColumns(first, stop, isMarked, isWhole) {
  const all = Array.from({ length: stop - first }, (_, place) => first + place);
  if (isWhole || all.length <= SHORT) return all;
  const around = (place) => all.slice(Math.max(0, place - CONTEXT), place + CONTEXT + 1);
  const near = all.filter((_, place) => around(place).some(isMarked));
  return (near.length ? near : all).slice(0, MOST_COLUMNS);
}

/** The rows are the reference, the baseline and the hypothesis. A right word is read out once. */
function wordColumn(model, column, mark) {
  const { words, systems, confidence } = model;
  const reference = systems[0].reference[column];
  const cells = systems.toReversed().map((system, place) => {
    const [text, isWrong] = [words[system.hypothesis[column]] ?? NO_WORD, isError(system, column)];
    if (!isWrong) return element("span", { class: "right", "aria-hidden": "true" }, text);
    const owner = place < systems.length - 1 ? "baseline" : "hypothesis";
    return element("span", { class: `wrong ${owner}` }, text);
  });
  const sure = confidence?.[column] >= 0 ? number(confidence[column] / CONFIDENCE_STEPS, 2) : " ";
  return element(
    "span",
    { class: `column ${mark}` },
    element("span", {}, words[reference] ?? NO_WORD),
    cells,
    confidence && element("small", {}, sure),
  );
}

function rowNames({ isCompared, confidence }) {
  const names = ["ref", isCompared && "base", "hyp", confidence && "conf"].filter(Boolean);
  const rows = names.map((name) => element("span", {}, name));
  return element("span", { class: "column names", "aria-hidden": "true" }, rows);
}

function causeLine({ words, systems: [system], lattice }, column) {
  const { causes, deciders, margins } = lattice;
  const sides = [system.reference, system.hypothesis].map((side) => words[side[column]] ?? NO_WORD);
  const terms = margins
    .map(({ term, values }) => [term, values[column] / 100])
    .filter(([, margin]) => Math.abs(margin) >= 0.05)
    .sort((a, b) => b[1] - a[1])
    .map(([term, margin]) => `${term} ${signed(margin, 1)}`);
  const decider = deciders.labels[deciders.codes[column]];
  return element(
    "li",
    {},
    element("b", {}, sides.join(" → ")),
    ` ${causes.labels[causes.codes[column]]}`,
    decider && `; decided by ${decider}`,
    terms.length > 0 && ` (nats for the error: ${terms.join(", ")})`,
  );
}

function heading({ model, state, player }, utterance) {
  const [name, { speakers }] = [model.names[utterance], model];
  const [now, before] = model.systems.map((system) => system.errorCounts[utterance]);
  const href = addressOf(state, { ...without(WITHIN), words: undefined, utterance: name });
  const facts = [
    speakers?.labels[speakers.codes[utterance]],
    counted(now, "error"),
    before !== undefined && `baseline ${number(before)}`,
  ];
  return element(
    "h3",
    {},
    player?.button(utterance),
    element("a", { href, "data-key": `utterance ${utterance}` }, name),
    element("small", {}, facts.filter(Boolean).join(" · ")),
  );
}

/** `isSelected` and `isFound` tell the columns that the filter and the search mean. */
export function alignment(view, utterance, isSelected, isFound) {
  const { model, player, selection, state } = view;
  const system = model.systems[selection.system];
  const [first, stop] = model.bounds.subarray(utterance, utterance + 2);
  const isWhole = "utterance" in state;
  const isMarked = (column) => isFound(column) || isSelected(column);
  const columns = shownColumns(first, stop, isMarked, isWhole);
  const line = [rowNames(model)];
  for (const [place, column] of columns.entries()) {
    if (column > (columns[place - 1] ?? first - 1) + 1) line.push(element("span", {}, "…"));
    const mark = isFound(column) ? "found" : isSelected(column) ? "selected" : "";
    line.push(wordColumn(model, column, mark));
    const endsRun = column + 1 !== columns[place + 1] || !isError(system, column + 1);
    if (player && isError(system, column) && endsRun) {
      line.push(player.button(utterance, system.clipStart[column], system.clipEnd[column]));
    }
  }
  if (columns.at(-1) + 1 < stop) line.push(element("span", {}, "…"));
  const diagnosed = columns
    .filter((column) => model.lattice?.causes.codes[column] > GAP && isSelected(column))
    .slice(0, isWhole ? undefined : MOST_CAUSES);
  return element(
    "li",
    { class: "utterance" },
    heading(view, utterance),
    element("p", { class: "aligned" }, line),
    diagnosed.length > 0 &&
      element(
        "ul",
        { class: "causes" },
        diagnosed.map((column) => causeLine(model, column)),
      ),
  );
}
