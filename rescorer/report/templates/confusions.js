const all = (selector) => document.querySelectorAll(selector);
const sounds = JSON.parse(document.getElementById("sounds").textContent);
const player = document.getElementById("player");

function pressOnly(selector, pressed) {
  for (const button of all(selector)) button.setAttribute("aria-pressed", button === pressed);
}

function markOnly(name, elements) {
  for (const element of all("." + name)) element.classList.remove(name);
  for (const element of elements) element.classList.add(name);
}

function showCards(chooser) {
  const keys = chooser.dataset.cards.split(" ");
  for (const card of all(".card")) card.hidden = !keys.includes(card.id);
  markOnly("chosen", [chooser]);
}

function showMap(button) {
  for (const map of all("[data-map]")) map.hidden = map.dataset.map !== button.dataset.view;
  pressOnly("[data-view]", button);
}

function play(button) {
  const wasPlaying = button.getAttribute("aria-pressed") === "true";
  player.pause();
  pressOnly(".play", wasPlaying ? null : button);
  if (wasPlaying) return;
  player.src = "data:audio/mpeg;base64," + sounds[button.dataset.clip];
  player.play().catch(() => button.setAttribute("aria-pressed", false));
}

player.addEventListener("ended", () => pressOnly(".play", null));

document.addEventListener("click", ({ target }) => {
  if (target.matches(".play")) play(target);
  else if (target.matches("[data-view]")) showMap(target);
  else if (target.closest("[data-cards]")) showCards(target.closest("[data-cards]"));
});

document.addEventListener("keydown", ({ key, target }) => {
  if (key === "Enter" && target.matches("[data-cards]")) showCards(target);
});

// Light the row's and the column's phones, which are far from a cell in the middle.
document.addEventListener("mouseover", ({ target }) => {
  const heads = [];
  if (target.matches(".heat th ~ td")) {
    const row = target.parentElement;
    const top = target.closest("table").rows[0].cells;
    heads.push(row.querySelector("th"), top[top.length - row.cells.length + target.cellIndex]);
  }
  markOnly("lit", heads);
});

document.querySelector(".heat [data-cards='p0 ']")?.classList.add("chosen");
