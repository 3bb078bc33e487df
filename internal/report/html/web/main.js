import { openDeck } from "./deck.js";

const rootClasses = document.documentElement.classList;
const decks = [...document.querySelectorAll(".deck")].map(openDeck);

/** A canvas holds its colours and its size, so a change of either draws it afresh. */
function drawAll() {
  for (const draw of decks) draw();
}

matchMedia("(prefers-color-scheme: dark)").addEventListener("change", drawAll);

let drawnWidth = document.body.clientWidth;
let resizing = 0;
addEventListener("resize", () => {
  clearTimeout(resizing);
  resizing = setTimeout(() => {
    if (drawnWidth === document.body.clientWidth) return;
    drawnWidth = document.body.clientWidth;
    drawAll();
  }, 100);
});

/** @type {Element[]} */
let folded = [];
addEventListener("beforeprint", () => {
  folded = [...document.querySelectorAll("main details:not([open])")];
  for (const details of folded) details.setAttribute("open", "");
  rootClasses.add("printing");
  drawAll();
});
addEventListener("afterprint", () => {
  for (const details of folded) details.removeAttribute("open");
  rootClasses.remove("printing");
  drawAll();
});

// The first screen has no canvas, so it is shown before any deck is drawn.
for (const draw of decks) {
  await new Promise((resolve) => setTimeout(resolve));
  draw();
}
rootClasses.add("drawn");
