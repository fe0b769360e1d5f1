/** What the filter selects. A view leaves out its own facets, so that its other rows stay. */

import { activeFacets, addressOf, without } from "#filter";
import { marked, marksOf, where } from "#lists";

const at = (level, facets) => facets.filter((facet) => facet.level === level);
const butPhones = (facets) => facets.filter((facet) => facet.level !== "phone");

export class Selection {
  #kept = new Map();

  constructor(model, state) {
    Object.assign(this, { model, state, system: state.of && model.isCompared ? 1 : 0 });
  }

  /** The selection by all facets but the named. Each list is asked for by a system's number. */
  ignoring(...names) {
    const facets = activeFacets(this.state).filter(({ name }) => !names.includes(name));
    const reset = { ...without(names), of: undefined, "rows.utterances": undefined };
    return {
      utterances: (system) => this.#utterances(system, at("utterance", facets)),
      columns: (system) => this.#words("columns", system, facets),
      errors: (system) => this.#words("errors", system, facets),
      phoneErrors: (system) => this.#phoneErrors(system, facets),
      /** The address of those of a system's errors that some changes of the filter select. */
      link: (changes, system = 0) =>
        addressOf(this.state, {
          ...reset,
          words: "wrong",
          ...changes,
          ...(system ? { of: "baseline" } : {}),
        }),
    };
  }

  #once(what, system, facets, find) {
    const key = [what, system, ...facets.map(({ name }) => name)].join();
    if (!this.#kept.has(key)) this.#kept.set(key, find());
    return this.#kept.get(key);
  }

  #passing(items, system, facets) {
    const passing = (left, { test }) => where(left, test(this.model, system, this.state));
    return facets.reduce(passing, items);
  }

  #utterances(system, facets) {
    const find = () => this.#passing(this.model.utterances, system, facets);
    return this.#once("utterances", system, facets, find);
  }

  /** Facets of phones select the words from which a selected phone error comes. */
  #words(which, system, facets) {
    const { columns, owners, utterances, systems } = this.model;
    return this.#once(which, system, facets, () => {
      if (at("phone", facets).length) {
        const { first, second } = systems[system].phoneErrors;
        const marks = marksOf(this.#phoneErrors(system, facets), columns.length, first, second);
        return marked(this.#words("errors", system, butPhones(facets)), marks, columns);
      }
      const ofUtterances = at("utterance", facets);
      if (at("word", facets).length) {
        return this.#passing(this.#words(which, system, ofUtterances), system, at("word", facets));
      }
      const all = which === "errors" ? systems[system].errors : columns;
      if (!facets.length) return all;
      return marked(all, marksOf(this.#utterances(system, facets), utterances.length), owners);
    });
  }

  /** Facets of utterances and words select the phone errors that come from a selected word. */
  #phoneErrors(system, facets) {
    const { all, first, second } = this.model.systems[system].phoneErrors;
    return this.#once("phones", system, facets, () => {
      if (at("phone", facets).length) {
        return this.#passing(
          this.#phoneErrors(system, butPhones(facets)),
          system,
          at("phone", facets),
        );
      }
      if (!facets.length) return all;
      const marks = marksOf(this.#words("errors", system, facets), this.model.columns.length);
      return marked(all, marks, first, second);
    });
  }
}
