/** Error rates by system, by speaker and by phonetic context. */

import { capitalised, percent } from "#dom";
import { OUTCOMES, WITHIN, without } from "#filter";
import { Groups, sum, upTo, where } from "#lists";
import { CONTEXTS, DELETION, INSERTION, KINDS, SUBSTITUTION } from "#model";
import { table } from "#table";

const SYSTEMS = ["hypothesis", "baseline"];
const ERROR_KINDS = [SUBSTITUTION, DELETION, INSERTION];

/** The changes of the filter that lead to whole utterances, and not to errors. */
const WHOLE = { ...without(WITHIN), words: undefined };

/** Count errors that are grouped with their kinds. Returns a function of a group and any kind. */
function byKind(groups, errors) {
  const counts = groups.count(errors);
  return (group, kind) => sum(kind ? [kind] : ERROR_KINDS, counts, 1, group * KINDS.length);
}

/** As `byKind`, for all groups together. */
function inAll(groups, errors) {
  const [counts, all] = [groups.count(errors), upTo(groups.size / KINDS.length)];
  const totals = KINDS.map((_, kind) => sum(all, counts, KINDS.length, kind));
  return (kind) => sum(kind ? [kind] : ERROR_KINDS, totals);
}

/** The columns of errors, their rate and their kinds. `link` takes a row, and perhaps a kind. */
function errorColumns(count, length, link, kinds = ERROR_KINDS) {
  return [
    { heading: "errors", value: (row) => count(row), link: (row) => link(row) },
    {
      heading: "error %",
      value: (row) => percent(count(row), length(row)),
      link: (row) => link(row),
      places: 1,
      bar: true,
    },
    ...kinds.map((kind) => ({
      heading: KINDS[kind].slice(0, 3),
      value: (row) => count(row, kind),
      link: (row) => link(row, KINDS[kind]),
    })),
  ];
}

function baselineColumns(count, length, link) {
  return [
    { heading: "baseline errors", value: (row) => count(row), link },
    { heading: "baseline %", value: (row) => percent(count(row), length(row)), link, places: 1 },
  ];
}

/** The reference's phones in each context. */
function phonesIn({ phoneCounts }, utterances) {
  const totals = new Int32Array(CONTEXTS);
  for (let place = 0; place < utterances.length; place++) {
    const first = CONTEXTS * utterances[place];
    for (let context = 0; context < CONTEXTS; context++)
      totals[context] += phoneCounts[first + context];
  }
  return totals;
}

export function summaryTable(view) {
  const { model, selection } = view;
  const scope = selection.ignoring(...WITHIN);
  const totals = model.systems.map((own, system) => ({
    system,
    unit: model.unit,
    key: "kind",
    length: sum(scope.utterances(system), own.lengths),
    count: inAll(own.bySpeaker, scope.errors(system)),
  }));
  for (const [system, own] of model.unit === "word" ? model.systems.entries() : []) {
    totals.push({
      system,
      unit: "phone",
      key: "phoneKind",
      length: sum(upTo(CONTEXTS), phonesIn(own, scope.utterances(system))),
      count: inAll(own.phoneErrors.byContext, scope.phoneErrors(system)),
    });
  }
  const link = (row, kind) => {
    const { key, system } = totals[row];
    return scope.link({ [key]: kind ?? (key === "kind" ? undefined : "error") }, system);
  };
  const length = (row) => totals[row].length;
  return table(view, {
    id: "summary",
    title: "Errors",
    rows: [...totals.keys()],
    columns: [
      {
        heading: "of",
        value: (row) => `${SYSTEMS[totals[row].system]} ${totals[row].unit}s`,
        link,
      },
      { heading: "reference", value: length, link: (row) => scope.link(WHOLE, totals[row].system) },
      ...errorColumns((row, kind) => totals[row].count(kind), length, link),
    ],
  });
}

export function outcomeTable(view) {
  const { model, selection } = view;
  const scope = selection.ignoring(...WITHIN, "outcome");
  const [now, before] = model.systems.map((system) => system.errorCounts);
  const outcomes = [
    ["all", undefined, 0],
    ["without errors", "right", 0],
    ["without errors in the baseline", "was-right", 1],
    ["fewer errors than the baseline", "better", 0],
    ["more errors than the baseline", "worse", 0],
  ].slice(0, model.isCompared ? undefined : 2);
  const counts = outcomes.map(([, outcome]) => {
    const passes = (at) => !outcome || OUTCOMES[outcome][1](now[at], before?.[at]);
    return where(scope.utterances(0), passes).length;
  });
  const link = (row) => scope.link({ ...WHOLE, outcome: outcomes[row][1] }, outcomes[row][2]);
  return table(view, {
    id: "outcomes",
    title: "Utterances",
    rows: [...outcomes.keys()],
    columns: [
      { heading: "which", value: (row) => outcomes[row][0], link },
      { heading: "count", value: (row) => counts[row], link },
    ],
  });
}

export function speakerTable(view) {
  const { model, selection, state } = view;
  const { labels, codes } = model.speakers;
  const scope = selection.ignoring("speaker");
  const [now, before] = model.systems.map((own, system) => {
    const lengths = new Int32Array(labels.length);
    for (const at of scope.utterances(system)) lengths[codes[at]] += own.lengths[at];
    const link = (row, kind) => scope.link({ speaker: labels[row], ...(kind && { kind }) }, system);
    const count = byKind(own.bySpeaker, scope.errors(system));
    return [count, (row) => lengths[row], link];
  });
  const utterances = new Groups(labels.length, codes).count(scope.utterances(0));
  const whole = (row) => scope.link({ ...WHOLE, speaker: labels[row] });
  return table(view, {
    id: "speakers",
    title: `${capitalised(model.unit)} errors by speaker`,
    rows: where(upTo(labels.length), (row) => utterances[row]),
    order: "-error %",
    isChosen: (row) => labels[row] === state.speaker,
    columns: [
      { heading: "speaker", value: (row) => labels[row], link: now[2] },
      { heading: "utterances", value: (row) => utterances[row], link: whole },
      { heading: `${model.unit}s`, value: now[1], link: whole },
      ...errorColumns(...now),
      ...(before ? baselineColumns(...before) : []),
    ],
  });
}

export function contextTable(view) {
  const { model, selection, state } = view;
  const { contexts } = model;
  const scope = selection.ignoring("context");
  const [now, before] = model.systems.map((own, system) => {
    const lengths = phonesIn(own, scope.utterances(system));
    const link = (row, phoneKind) =>
      scope.link({ context: contexts[row], ...(phoneKind && { phoneKind }) }, system);
    const count = byKind(own.phoneErrors.byContext, scope.phoneErrors(system));
    return [count, (row) => lengths[row], link];
  });
  return table(view, {
    id: "contexts",
    title: "Phone errors by context",
    note: "PV: a vowel comes before the phone. FV: one follows it. NV: neither.",
    rows: [...contexts.keys()],
    isChosen: (row) => contexts[row] === state.context,
    columns: [
      { heading: "context", value: (row) => contexts[row], link: now[2] },
      { heading: "phones", value: now[1], link: () => scope.link(WHOLE) },
      ...errorColumns(...now, [SUBSTITUTION, DELETION]),
      ...(before ? baselineColumns(...before) : []),
    ],
  });
}
