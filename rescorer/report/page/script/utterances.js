/** The panel that shows the filter, and the utterances that it selects. */

import { alignment } from "#alignment";
import { csvButton } from "#csv";
import { byId, counted, element } from "#dom";
import { activeFacets, addressOf, facets, lastSearch, without } from "#filter";
import { marksOf, sum, where } from "#lists";
import { RIGHT, textOf } from "#model";
import { csvRows, paging, sorted } from "#table";

const FIRST_UTTERANCES = 15;
const MOST_UTTERANCES = { screen: 375, print: 1000 };

/** The selected columns: errors, unless `words` in the address asks for right ones or any. */
function selectedColumns({ model, selection, state }, scope) {
  const { system } = selection;
  if (state.words === "any") return scope.columns(system);
  const { kinds } = model.systems[system];
  const isRight = (column) => kinds[column] === RIGHT;
  return state.words === "right" ? where(scope.columns(system), isRight) : scope.errors(system);
}

function status({ model, selection, state }, scope, columns, utterances, isWithin) {
  const { unit, systems } = model;
  const { lengths } = systems[selection.system];
  const ofErrors = state.words !== "any" && state.words !== "right";
  const noun = ofErrors ? `${unit} error` : `${state.words === "right" ? "right " : ""}${unit}`;
  const parts = [counted(columns.length, noun)];
  if (ofErrors && unit === "word") {
    parts.push(counted(scope.phoneErrors(selection.system).length, "phone error"));
  }
  const words = sum(utterances, lengths);
  return (
    `${parts.join(" and ")}${selection.system ? " of the baseline" : ""} in ` +
    counted(utterances.length, "utterance") +
    (isWithin ? "" : ` of ${counted(words, unit)}`)
  );
}

function chips({ model, state }) {
  const chip = (text, changes) => {
    const attributes = { class: "chip", "aria-label": `Remove filter: ${text}` };
    return element("a", { href: addressOf(state, changes), ...attributes }, text);
  };
  const active = activeFacets(state);
  const which = { wrong: "errors", right: `right ${model.unit}s`, any: `all ${model.unit}s` };
  const within = active.filter(({ level }) => level !== "utterance");
  const isImplied = state.words === "wrong" && within.length > 0;
  const last = isImplied && within.length === 1 && { words: undefined, of: undefined };
  const made = [
    ...active.map((facet) =>
      chip(facet.label(state), { ...without([facet.name]), ...(within.includes(facet) && last) }),
    ),
    Object.hasOwn(which, state.words) &&
      !isImplied &&
      chip(which[state.words], { words: undefined }),
    state.of && chip("of the baseline", { of: undefined }),
  ].filter(Boolean);
  const none = { ...without(facets.map(({ name }) => name)), words: undefined, of: undefined };
  return [made, made.length > 1 && element("a", { href: addressOf(state, none) }, "Clear all")];
}

function listColumns(model, counts) {
  const [now, before] = model.systems;
  const { speakers } = model;
  const text = (heading, labels) => ({ heading, value: (at) => textOf(model, labels, at) });
  return [
    { heading: "utterance", value: (at) => model.names[at] },
    speakers && { heading: "speaker", value: (at) => speakers.labels[speakers.codes[at]] },
    { heading: `${model.unit}s`, value: (at) => now.lengths[at] },
    { heading: "selected", value: (at) => counts[at] },
    { heading: "errors", value: (at) => now.errorCounts[at] },
    before && { heading: "baseline errors", value: (at) => before.errorCounts[at] },
    before && { heading: "change", value: (at) => now.errorCounts[at] - before.errorCounts[at] },
    text("reference", now.reference),
    before && text("baseline", before.hypothesis),
    text("hypothesis", now.hypothesis),
  ].filter(Boolean);
}

export function drawUtterances(view) {
  const { model, selection, state, player } = view;
  const scope = selection.ignoring();
  const selected = selectedColumns(view, scope);
  const counts = model.byUtterance.count(selected);
  const isWithin =
    "words" in state || activeFacets(state).some(({ level }) => level !== "utterance");
  const utterances = where(scope.utterances(selection.system), (at) => counts[at] || !isWithin);

  const ranked = player?.ranked(utterances) ?? utterances;
  const order = state["sort.utterances"] ?? "-selected";
  const columns = listColumns(model, counts);
  const [size, rest] = paging(view, "utterances", ranked.length, FIRST_UTTERANCES, MOST_UTTERANCES);

  const marks = marksOf(selected, model.columns.length);
  const found = "q" in state ? lastSearch(model, state.q).columns : [];
  const items = sorted(ranked, columns, order, size).map((utterance) =>
    alignment(
      view,
      utterance,
      (column) => marks[column],
      (column) => found[column],
    ),
  );

  const box = byId("search");
  if (!("typing" in box.dataset) && box.value.trim() !== (state.q ?? "")) box.value = state.q ?? "";
  byId("order").value = order;
  byId("chips").replaceChildren(...chips(view).flat().filter(Boolean));
  byId("status").textContent = status(view, scope, selected, utterances, isWithin);
  byId("save").replaceChildren(
    csvButton("utterances", "utterances", () => csvRows(ranked, columns, order)),
  );
  byId("list").replaceChildren(element("ol", {}, items), rest || "");
}
