/** Which words and phones are taken for which. */

import { capitalised, element, number } from "#dom";
import { sum, upTo, where } from "#lists";
import { phoneMatrix } from "#model";
import { table } from "#table";

/** The columns of a count, and of the baseline's where `counts` has it. */
function countColumns([now, before], link) {
  return [
    { heading: "count", value: (row) => now[row], link: (row) => link(row, 0), bar: true },
    before && { heading: "baseline", value: (row) => before[row], link: (row) => link(row, 1) },
    before && {
      heading: "change",
      value: (row) => now[row] - before[row],
      link: (row) => link(row, now[row] > before[row] ? 0 : 1),
      signed: true,
    },
  ];
}

/** `counts` are by the model's pairs, for one system or both. `link` takes changes of the filter. */
function wordPairs(view, about, counts, link, isChosen = true) {
  const { words, pairs } = view.model;
  const sides = ["reference", "hypothesis"];
  const label = (side, row) => words[pairs[side][row]] ?? "";
  const named = (row) => Object.fromEntries(sides.map((side) => [side, label(side, row)]));
  const linkOf = (row, system = counts[0][row] ? 0 : 1) => link(named(row), system);
  return table(view, {
    ...about,
    rows: where(upTo(pairs.reference.length), (row) => counts[0][row] || counts.at(-1)[row]),
    order: "-count",
    isChosen: (row) => isChosen && sides.every((side) => view.state[side] === label(side, row)),
    columns: [
      ...sides.map((side) => ({ heading: side, value: (row) => label(side, row), link: linkOf })),
      ...countColumns(counts, linkOf),
    ],
  });
}

export function wordTable(view) {
  const { model, selection } = view;
  const scope = selection.ignoring("pair");
  const about = {
    id: "word-errors",
    title: `${capitalised(model.unit)} errors`,
    note: "∅ as the hypothesis is a deletion, and as the reference an insertion.",
  };
  const counts = model.systems.map(({ byPair }, system) => byPair.count(scope.errors(system)));
  return wordPairs(view, about, counts, scope.link);
}

/** The errors of one system at reference words which the other has right. */
export function changeTable(view, system) {
  const { model, selection } = view;
  const scope = selection.ignoring("pair", "change");
  const counts = model.systems[system].byChangedPair.count(scope.errors(system));
  const [id, what] = [
    ["now-wrong", "right and are now wrong"],
    ["now-right", "wrong and are now right"],
  ][system];
  const link = (changes) =>
    scope.link({ ...changes, changed: system ? "fixed" : "broken" }, system);
  const all = element(
    "a",
    { href: link({}), "data-key": `${id} all` },
    `All ${number(sum(upTo(counts.length), counts))}`,
  );
  const about = { id, title: `${capitalised(model.unit)}s that were ${what}`, tools: all };
  return wordPairs(view, about, [counts], link, selection.system === system);
}

export function phonePairTable(view) {
  const { model, selection, state } = view;
  const { phones, contexts } = model;
  const scope = selection.ignoring("phonePair");
  const size = phones.length;
  const matrices = model.systems.map((_, at) => phoneMatrix(model, at, scope.phoneErrors(at)));
  const codes = (row) => [Math.floor(row / size), row % size];
  const bothWays = (count, [a, b], context) => count(a, b, context) + count(b, a, context);
  const counts = matrices.map((count) =>
    upTo(size * size).map((row) => (row / size < row % size ? bothWays(count, codes(row)) : 0)),
  );
  const pair = (row) => codes(row).map((code) => phones[code]);
  const named = ([phone, as], either) => ({ phone, as, either });
  const link = (row, system = counts[0][row] ? 0 : 1) => scope.link(named(pair(row), 1), system);
  return table(view, {
    id: "phone-pairs",
    title: "Confused phones",
    note: `Substitutions both ways${contexts.length ? ", and their contexts" : ""}.`,
    rows: where(upTo(size * size), (row) => counts[0][row] || counts.at(-1)[row]),
    order: "-count",
    isChosen: (row) => pair(row).every((phone) => phone === state.phone || phone === state.as),
    columns: [
      ...["A", "B"].map((heading, side) => ({ heading, value: (row) => pair(row)[side], link })),
      ...countColumns(counts, link),
      ...["A→B", "B→A"].map((heading, way) => ({
        heading,
        value: (row) => matrices[0](...(way ? codes(row).toReversed() : codes(row))),
        link: (row) => scope.link(named(way ? pair(row).toReversed() : pair(row))),
      })),
      ...contexts.map((context, place) => ({
        heading: context,
        value: (row) => bothWays(matrices[0], codes(row), place),
        link: (row) => scope.link({ ...named(pair(row), 1), context }),
      })),
    ],
  });
}
