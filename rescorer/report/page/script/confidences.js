/** How well the confidences are calibrated, and what a threshold on them catches. */

import { element, percent } from "#dom";
import { addressOf } from "#filter";
import { CONFIDENCE_STEPS } from "#model";
import { table } from "#table";

const BINS = 10;
const THRESHOLDS = [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99];

/** Returns a function that gives the counts of the selected words in a range of confidence. */
function counter(model, scope) {
  const counts = model.byConfidence.count(scope.columns(0));
  const [right, wrong] = [counts.subarray(0, CONFIDENCE_STEPS), counts.subarray(CONFIDENCE_STEPS)];
  return (from, below) => {
    const found = { from, below, right: 0, wrong: 0, any: 0, sum: 0 };
    const [low, high] = [from, below].map((edge) => Math.round(edge * CONFIDENCE_STEPS));
    for (let step = low; step < high; step++) {
      found.right += right[step];
      found.wrong += wrong[step];
      found.any += right[step] + wrong[step];
      found.sum += ((right[step] + wrong[step]) * step) / CONFIDENCE_STEPS;
    }
    return found;
  };
}

/** A table with a row for each range. `columns` gets a maker of columns over their counts. */
function rangeTable(view, scope, about, ranges, columns) {
  const column = (heading, words, value = (range) => range[words], format = {}) => ({
    heading,
    value: (row) => value(ranges[row]),
    link: (row) => scope.link({ from: ranges[row].from, below: ranges[row].below, words }),
    ...format,
  });
  const { from, below } = view.state;
  return table(view, {
    ...about,
    rows: [...ranges.keys()],
    isChosen: (row) => `${ranges[row].from} ${ranges[row].below}` === `${from} ${below}`,
    columns: columns(column),
  });
}

function thresholdField({ state }) {
  const change = ({ target }) => {
    location.hash = addressOf(state, { threshold: target.value || undefined });
  };
  const limits = { type: "number", min: 0, max: 1, step: "any", value: state.threshold };
  const field = element("input", { ...limits, "data-key": "threshold", change });
  return element("label", {}, "Another ", field);
}

export function confidenceTables(view) {
  const { model, selection, state } = view;
  const scope = selection.ignoring("confidence");
  const count = counter(model, scope);
  const [all, units] = [count(0, 1), `${model.unit}s`];
  const bins = Array.from({ length: BINS }, (_, bin) => count(bin / BINS, (bin + 1) / BINS));
  const own = state.threshold > 0 && state.threshold <= 1 ? [Number(state.threshold)] : [];
  const thresholds = [...new Set([...THRESHOLDS, ...own])].sort((a, b) => a - b);
  const gap = percent(
    bins.reduce((sum, bin) => sum + Math.abs(bin.sum - bin.right), 0),
    all.any,
  );
  const share = { places: 1, bar: 100 };
  const calibration = {
    id: "calibration",
    title: "Calibration of the confidences",
    note:
      `Calibrated ${units} are right as often as their confidence says. ` +
      (all.any ? `The mean gap is ${gap.toFixed(1)} points.` : ""),
  };
  const rejection = {
    id: "thresholds",
    title: "What a threshold catches",
    note: "Errors here are substitutions and insertions: a deletion has no confidence.",
    tools: thresholdField(view),
  };
  return [
    rangeTable(
      view,
      scope,
      calibration,
      bins.filter((bin) => bin.any),
      (column) => [
        column("confidence", "any", ({ from, below }) => `${from.toFixed(1)}–${below.toFixed(1)}`),
        column(units, "any"),
        column("wrong", "wrong"),
        column("mean %", "any", (bin) => percent(bin.sum, bin.any), share),
        column("right %", "right", (bin) => percent(bin.right, bin.any), share),
      ],
    ),
    rangeTable(
      view,
      scope,
      rejection,
      thresholds.map((below) => count(0, below)),
      (column) => [
        column("below", "any", ({ below }) => String(below)),
        column("errors", "wrong"),
        column("% of errors", "wrong", ({ wrong }) => percent(wrong, all.wrong), share),
        column(`right ${units}`, "right"),
        column("% of right", "right", ({ right }) => percent(right, all.right), share),
      ],
    ),
  ];
}
