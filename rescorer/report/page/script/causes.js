/** What the lattices say of the errors. */

import { percent } from "#dom";
import { Groups, upTo, where } from "#lists";
import { table } from "#table";

function codedTable(view, facet, { labels, codes }, about) {
  const scope = view.selection.ignoring(facet);
  const counts = new Groups(labels.length, codes).count(scope.errors(0));
  const total = counts.reduce((sum, count) => sum + count, 0);
  const link = (row) => scope.link({ [facet]: labels[row] });
  return table(view, {
    ...about,
    rows: where(upTo(labels.length), (row) => counts[row]),
    isChosen: (row) => labels[row] === view.state[facet],
    columns: [
      { heading: about.heading, value: (row) => labels[row], link },
      { heading: "errors", value: (row) => counts[row], link },
      { heading: "%", value: (row) => percent(counts[row], total), link, places: 1, bar: 100 },
    ],
  });
}

export function causeTable(view) {
  const { unit, lattice } = view.model;
  return codedTable(view, "cause", lattice.causes, {
    id: "causes",
    title: `Was the right ${unit} in the lattice?`,
    heading: `the right ${unit} is`,
    note:
      "Where it is, better scores can find it: train or tune on more speech. Where it is not, " +
      "widen the beam or add it to the vocabulary. Off the oracle path, it costs other errors.",
  });
}

export function deciderTable(view) {
  return codedTable(view, "decider", view.model.lattice.deciders, {
    id: "deciders",
    title: "Which score decided",
    heading: "score",
    note: "For errors that the oracle path does not make, the score that favours the error most.",
    order: "-errors",
  });
}
