/**
 * The filter that all views share. It is part of the page's address, as are the sort orders.
 *
 * A facet selects utterances, columns of words, or phone errors by some keys of the address.
 * Its `test` takes the model, a system's number and the address's values.
 */

import { CONFIDENCE_STEPS, GAP, KINDS, RIGHT } from "#model";
import { search } from "#search";

export const NO_WORD = "∅";

const shown = (label) => (label === undefined ? "any" : label || NO_WORD);

/** An empty label is a gap. One that the data lacks matches nothing. */
function matcher(labels, label) {
  const code = label ? labels.indexOf(label) : GAP;
  if (label === undefined) return () => true;
  return label && code < 0 ? () => false : (each) => each === code;
}

function pairTest(labels, { reference, hypothesis }, first, second) {
  const [isFirst, isSecond] = [matcher(labels, first), matcher(labels, second)];
  return (item) => isFirst(reference[item]) && isSecond(hypothesis[item]);
}

function codeTest(coded, label) {
  const code = coded?.labels.indexOf(label) ?? -1;
  return (item) => code >= 0 && coded.codes[item] === code;
}

export const OUTCOMES = {
  right: ["without errors", (now) => now === 0],
  "was-right": ["without errors in the baseline", (_, before) => before === 0],
  better: ["with fewer errors than the baseline", (now, before) => now < before],
  worse: ["with more errors than the baseline", (now, before) => now > before],
};

const FACETS = {
  search: {
    level: "utterance",
    keys: ["q"],
    label: ({ q }) => `search: ${q}`,
    test(model, _, { q }) {
      const { utterances } = lastSearch(model, q);
      return (utterance) => utterances[utterance];
    },
  },
  utterance: {
    level: "utterance",
    keys: ["utterance"],
    label: ({ utterance }) => `utterance ${utterance}`,
    test: (model, _, state) => (utterance) => model.names[utterance] === state.utterance,
  },
  speaker: {
    level: "utterance",
    keys: ["speaker"],
    label: ({ speaker }) => `speaker ${speaker}`,
    test: (model, _, { speaker }) => codeTest(model.speakers, speaker),
  },
  outcome: {
    level: "utterance",
    keys: ["outcome"],
    label: ({ outcome }) => `utterances ${OUTCOMES[outcome]?.[0]}`,
    test({ systems }, _, { outcome }) {
      const [now, before] = [0, -1].map((each) => systems.at(each).errorCounts);
      return (at) => OUTCOMES[outcome]?.[1]?.(now[at], before[at]);
    },
  },
  kind: {
    level: "word",
    keys: ["kind"],
    label: ({ kind }) => `${kind}s`,
    test({ systems }, system, { kind }) {
      const [{ kinds }, wanted] = [systems[system], KINDS.indexOf(kind)];
      return (column) => kinds[column] === wanted;
    },
  },
  pair: {
    level: "word",
    keys: ["reference", "hypothesis"],
    label: (state) => `${shown(state.reference)} → ${shown(state.hypothesis)}`,
    test: (model, system, { reference, hypothesis }) =>
      pairTest(model.words, model.systems[system], reference, hypothesis),
  },
  change: {
    level: "word",
    keys: ["changed"],
    label: ({ changed }) =>
      changed === "fixed" ? "wrong in the baseline, right now" : "right in the baseline, wrong now",
    test({ systems }, _, { changed }) {
      const [right, wrong] = (changed === "fixed" ? [0, -1] : [-1, 0]).map((n) => systems.at(n));
      return (column) => right.kinds[column] === RIGHT && wrong.kinds[column] !== RIGHT;
    },
  },
  cause: {
    level: "word",
    keys: ["cause"],
    label: ({ cause }) => cause,
    test: (model, _, { cause }) => codeTest(model.lattice?.causes, cause),
  },
  decider: {
    level: "word",
    keys: ["decider"],
    label: ({ decider }) => `decided by ${decider}`,
    test: (model, _, { decider }) => codeTest(model.lattice?.deciders, decider),
  },
  confidence: {
    level: "word",
    keys: ["from", "below"],
    label: ({ from = 0, below = 1 }) => `confidence ${from} to ${below}`,
    test({ confidence }, _, { from = 0, below = 1 }) {
      const [low, high] = [from, below].map((edge) => Math.round(edge * CONFIDENCE_STEPS));
      return (column) => confidence?.[column] >= low && confidence[column] < high;
    },
  },
  phoneKind: {
    level: "phone",
    keys: ["phoneKind"],
    label: ({ phoneKind }) => `phone ${phoneKind}s`,
    test({ systems }, system, { phoneKind }) {
      const [{ kinds }, wanted] = [systems[system].phoneErrors, KINDS.indexOf(phoneKind)];
      return (error) => phoneKind === "error" || kinds[error] === wanted;
    },
  },
  phonePair: {
    level: "phone",
    keys: ["phone", "as", "either"],
    label: (state) => `phones ${shown(state.phone)} ${state.either ? "↔" : "→"} ${shown(state.as)}`,
    test({ phones, systems }, system, state) {
      const errors = systems[system].phoneErrors;
      const forward = pairTest(phones, errors, state.phone, state.as);
      const backward = pairTest(phones, errors, state.as, state.phone);
      return state.either ? (error) => forward(error) || backward(error) : forward;
    },
  },
  context: {
    level: "phone",
    keys: ["context"],
    label: ({ context }) => `context ${context}`,
    test: ({ contexts, systems }, system, { context }) =>
      codeTest({ labels: contexts, codes: systems[system].phoneErrors.context }, context),
  },
};

let searched = {};

export function lastSearch(model, query) {
  if (searched.model !== model || searched.query !== query) {
    searched = { model, query, ...search(model, query) };
  }
  return searched;
}

export const facets = Object.entries(FACETS).map(([name, facet]) => ({ ...facet, name }));

/** The names of the facets that select within utterances. */
export const WITHIN = facets.filter((each) => each.level !== "utterance").map((each) => each.name);

export function activeFacets(state) {
  return facets.filter((facet) => facet.keys.some((key) => key in state));
}

export function stateOf(address) {
  return Object.fromEntries(new URLSearchParams(address.slice(1)));
}

/** The address of a state with some changes. A value of `undefined` removes its key. */
export function addressOf(state, changes = {}) {
  const entries = Object.entries({ ...state, ...changes });
  return `#${new URLSearchParams(entries.filter(([, value]) => value !== undefined))}`;
}

/** The changes that turn some facets off. */
export function without(names) {
  const keys = facets.filter(({ name }) => names.includes(name)).flatMap((facet) => facet.keys);
  return Object.fromEntries(keys.map((key) => [key, undefined]));
}
