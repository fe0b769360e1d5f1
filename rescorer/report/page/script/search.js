/** Finding utterances by their name, or by words in the reference or a hypothesis. */

import { folded, GAP } from "#model";

const SHORTEST_PART = 3; // A shorter query is no part of a name: a letter would match them all.

/** Whether a phrase goes on from a column. Returns the column after its end, or else 0. */
function phraseEnd(labels, first, stop, rest) {
  let column = first + 1;
  for (const codes of rest) {
    while (column < stop && labels[column] === GAP) column++;
    if (column === stop || !codes.includes(labels[column++])) return 0;
  }
  return column;
}

function markPhrase({ bounds, owners }, labels, code, rest, { utterances, columns }) {
  for (let at = labels.indexOf(code); at >= 0; at = labels.indexOf(code, at + 1)) {
    const end = rest.length ? phraseEnd(labels, at, bounds[owners[at] + 1], rest) : at + 1;
    for (let column = at; column < end; column++) columns[column] = 1;
    if (end) utterances[owners[at]] = 1;
  }
}

/** Returns which utterances match, and which columns hold the words. */
export function search(model, query) {
  const text = folded(query.trim());
  const [openings, ...rest] = text.split(/\s+/).map((word) => model.spellings.get(word) ?? []);
  const found = {
    utterances: new Uint8Array(model.names.length),
    columns: new Uint8Array(model.owners.length),
  };
  const isPart = text.length >= SHORTEST_PART;
  for (let at = 0; at < model.names.length; at++) {
    const name = model.foldedNames[at];
    found.utterances[at] = isPart ? name.includes(text) : name === text;
  }
  for (const labels of [model.systems[0].reference, ...model.systems.map((s) => s.hypothesis)]) {
    for (const code of openings) markPhrase(model, labels, code, rest, found);
  }
  return found;
}
