/** Drawing the page from its address, and following that as it changes. */

import { causeTable, deciderTable } from "#causes";
import { confidenceTables } from "#confidences";
import { readData } from "#data";
import { byId, element } from "#dom";
import { addressOf, stateOf } from "#filter";
import { heatMap } from "#heat-map";
import { modelOf } from "#model";
import { changeTable, phonePairTable, wordTable } from "#pairs";
import { currentPlace, isInView, returnTo } from "#place";
import { Player } from "#player";
import { Selection } from "#selection";
import { contextTable, outcomeTable, speakerTable, summaryTable } from "#totals";
import { drawUtterances } from "#utterances";

const TYPING_PAUSE = 200;

const model = modelOf(await readData());
const player = model.sounds && new Player(model);
const printing = matchMedia("print");
const rows = [
  (view) => [summaryTable(view), outcomeTable(view)],
  model.lattice && ((view) => [causeTable(view), deciderTable(view)]),
  (view) => [heatMap(view)],
  (view) => [phonePairTable(view)],
  (view) => [wordTable(view)],
  model.isCompared && ((view) => [changeTable(view, 0), changeTable(view, 1)]),
  model.speakers && ((view) => [speakerTable(view)]),
  model.contexts.length > 0 && ((view) => [contextTable(view)]),
  model.confidence && confidenceTables,
]
  .filter(Boolean)
  .map((sections) => ({ sections, holder: element("div", { class: "beside" }) }));
let view;

/** Draw the utterances and some rows of sections for the present address. */
function draw(chosen = rows, medium = printing.matches ? "print" : "screen") {
  const state = stateOf(location.hash);
  view = { model, state, medium, player, selection: new Selection(model, state) };
  drawUtterances(view);
  drawRows(chosen);
}

function drawRows(chosen) {
  for (const row of chosen) {
    row.holder.replaceChildren(...row.sections(view));
    row.view = view;
  }
  byId("views").ariaBusy = rows.some((row) => row.view !== view);
}

function drawTheRest() {
  const place = currentPlace();
  drawRows(rows.filter((row) => row.view !== view));
  returnTo(place);
}

/**
 * What is in the window is drawn first. An address that was left is returned to as it was; at a
 * new one, the utterances start from their top.
 */
function follow({ oldURL }) {
  const filterOf = (address) => addressOf(stateOf(address), { "rows.utterances": undefined });
  const isNew = !history.state && filterOf(new URL(oldURL).hash) !== filterOf(location.hash);
  const place = history.state ?? { ...currentPlace(), ...(isNew && { list: 0 }) };
  const wasInPanel = document.activeElement.closest("aside");
  if (history.state) returnTo(place);
  draw(rows.filter(({ holder }) => isInView(holder)));
  returnTo(place);
  const focus = document.activeElement;
  if (isNew && focus.matches("#views *"))
    focus.scrollIntoView({ block: "nearest", inline: "nearest" });
  if (wasInPanel && focus === document.body) byId("list").focus();
  requestAnimationFrame(() => setTimeout(drawTheRest));
}

const remember = () => history.replaceState(currentPlace(), "");

function change(changes, { replace = false } = {}) {
  const address = addressOf(stateOf(location.hash), changes);
  remember();
  if (replace) location.replace(address);
  else location.hash = address;
}

function listenToSearch() {
  let timer;
  byId("search").addEventListener("input", ({ target }) => {
    clearTimeout(timer);
    // A search is one entry of the history, however many letters are typed.
    const replace = "q" in stateOf(location.hash);
    const changes = { q: target.value.trim() || undefined, utterance: undefined };
    target.dataset.typing = "";
    timer = setTimeout(() => {
      delete target.dataset.typing;
      change(changes, { replace });
    }, TYPING_PAUSE);
  });
  addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target.matches("input")) return;
    event.preventDefault();
    byId("search").select();
  });
}

history.scrollRestoration = "manual";
byId("views").replaceChildren(...rows.map(({ holder }) => holder));
draw();
if (history.state) returnTo(history.state);
listenToSearch();
addEventListener("hashchange", follow);
addEventListener("pagehide", remember);
addEventListener("click", ({ target }) => {
  const link = target.closest("a[href^='#']");
  if (!link) return;
  link.focus({ preventScroll: true });
  remember();
});
byId("order").addEventListener("change", ({ target }) =>
  change({ "sort.utterances": target.value }),
);
byId("skip").addEventListener("click", () => byId("search").focus());
addEventListener("beforeprint", () => draw(rows, "print"));
addEventListener("afterprint", () => draw(rows, "screen"));
printing.addEventListener("change", () => draw());
document.body.dataset.ready = "";
