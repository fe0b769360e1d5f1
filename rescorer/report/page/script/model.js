/** The utterances with their alignments: the one model from which every view is drawn. */

import { Groups, upTo, where } from "#lists";

export const GAP = -1;
export const [RIGHT, SUBSTITUTION, DELETION, INSERTION, EMPTY] = [0, 1, 2, 3, 4];
export const KINDS = ["right", "substitution", "deletion", "insertion"];
export const CONTEXTS = 4;
export const CONFIDENCE_STEPS = 10_000;

const SLOTS = CONTEXTS + 1; // An inserted phone has no context.

export function kindOf(reference, hypothesis) {
  if (reference === GAP) return hypothesis === GAP ? EMPTY : INSERTION;
  if (hypothesis === GAP) return DELETION;
  return reference === hypothesis ? RIGHT : SUBSTITUTION;
}

function kindsOf({ reference, hypothesis }) {
  const kinds = new Uint8Array(reference.length);
  for (let at = 0; at < kinds.length; at++) kinds[at] = kindOf(reference[at], hypothesis[at]);
  return kinds;
}

/** `byCell` counts by reference phone, recognised phone and context. A gap or none comes last. */
function withPhoneGroups(errors, phones) {
  const { reference, hypothesis, context } = errors;
  const [all, size, kinds] = [upTo(reference.length), phones.length + 1, kindsOf(errors)];
  const last = (code, count) => (code + count) % count;
  const cell = (at) => last(reference[at], size) * size + last(hypothesis[at], size);
  const slot = (at) => last(context[at], SLOTS);
  return {
    ...errors,
    all,
    kinds,
    first: new Int32Array(errors.first),
    second: new Int32Array(errors.second),
    byCell: Groups.of(size * size * SLOTS, all.length, all, (at) => cell(at) * SLOTS + slot(at)),
    byContext: Groups.of(SLOTS * EMPTY, all.length, all, (at) => slot(at) * EMPTY + kinds[at]),
  };
}

/** Add what follows from a system's columns: its errors, their groups, and utterances' counts. */
function completed(system, kinds, otherKinds, model) {
  const { columns, owners, speakers, pairs, byUtterance } = model;
  const errors = where(columns, (column) => kinds[column] % EMPTY !== RIGHT);
  const grouped = (size, key) => Groups.of(size, columns.length, errors, key);
  const speaker = (column) => speakers?.codes[owners[column]] ?? 0;
  const pairCount = pairs.reference.length;
  return {
    ...system,
    kinds,
    errors,
    errorCounts: byUtterance.count(errors),
    lengths: byUtterance.count(where(columns, (column) => kinds[column] < INSERTION)),
    byPair: new Groups(pairCount, system.pair),
    byChangedPair: grouped(pairCount, (at) => (otherKinds[at] === RIGHT ? system.pair[at] : GAP)),
    bySpeaker: grouped(
      (speakers?.labels.length ?? 1) * EMPTY,
      (at) => speaker(at) * EMPTY + kinds[at],
    ),
    phoneErrors: withPhoneGroups(system.phoneErrors, model.phones),
  };
}

/** Right words by their step of confidence, and then wrong ones. */
function byConfidence({ columns, confidence }, kinds) {
  const key = (at) =>
    confidence[at] < 0 ? GAP : confidence[at] + (kinds[at] === RIGHT ? 0 : CONFIDENCE_STEPS);
  return Groups.of(2 * CONFIDENCE_STEPS, columns.length, columns, key);
}

export function modelOf(data) {
  const { names, bounds, words } = data;
  const owners = new Int32Array(bounds.at(-1));
  for (let utterance = 0; utterance < names.length; utterance++) {
    owners.fill(utterance, bounds[utterance], bounds[utterance + 1]);
  }
  const model = {
    ...data,
    owners,
    utterances: upTo(names.length),
    columns: upTo(owners.length),
    byUtterance: new Groups(names.length, owners),
    isCompared: data.systems.length > 1,
    foldedNames: names.map(folded),
    spellings: Map.groupBy(words.keys(), (code) => folded(words[code])),
  };
  const kinds = data.systems.map(kindsOf);
  const systems = data.systems.map((each, at) =>
    completed(each, kinds[at], kinds.at(at - 1), model),
  );
  return { ...model, systems, byConfidence: data.confidence && byConfidence(model, kinds[0]) };
}

/** A function that counts one cell of the phone matrix among some errors, perhaps in a context. */
export function phoneMatrix(model, system, errors) {
  const counts = model.systems[system].phoneErrors.byCell.count(errors);
  return (reference, hypothesis, context) => {
    const first = (reference * (model.phones.length + 1) + hypothesis) * SLOTS;
    if (context !== undefined) return counts[first + context];
    let total = 0;
    for (let slot = 0; slot < SLOTS; slot++) total += counts[first + slot];
    return total;
  };
}

/** A text as a search compares it. */
export function folded(text) {
  return text.normalize("NFC").replaceAll("’", "'").toLowerCase();
}

export function textOf(model, labels, utterance) {
  const codes = labels.subarray(model.bounds[utterance], model.bounds[utterance + 1]);
  return Array.from(codes, (code) => model.words[code])
    .filter(Boolean)
    .join(" ");
}
