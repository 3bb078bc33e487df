import { element } from "./dom.js";
import { flameGraph } from "./flame.js";
import { markList } from "./marks.js";
import { plot } from "./plot.js";

/**
 * Wires up a deck's picker, and returns what draws the view that is picked. No other is parsed.
 * @param {Element} deck
 * @param {number} number which of the page's it is
 */
export function openDeck(deck, number) {
  const picker = /** @type {HTMLElement} */ (deck.querySelector(".picker"));
  const select = /** @type {HTMLSelectElement} */ (deck.querySelector("select"));
  const stage = /** @type {HTMLElement} */ (deck.querySelector(".view"));
  const views = deck.querySelectorAll("script");
  /** @type {uPlot[]} */
  let plots = [];
  /** @type {Span | undefined} */
  let zoomed;
  let pending = 0;

  /** @param {Span} [span] */
  const zoom = (span) => {
    zoomed = span;
    // Every linked chart reports the one drag.
    cancelAnimationFrame(pending);
    pending = requestAnimationFrame(draw);
  };

  const draw = () => {
    /** @type {View} */
    const view = JSON.parse(views[select.selectedIndex].text);
    const { linked = [], charts = [], marks = [], step = 0 } = view;
    stage.style.minHeight = `${stage.offsetHeight}px`; // so that the page does not jump
    for (const old of plots) old.destroy();
    const [column, grid] = [element("div", "linked"), element("div", "grid")];
    stage.replaceChildren(column, grid, markList(marks));

    /** @type {Span} */
    const span = zoomed ?? [0, view.end || 1];
    const shared = { key: `deck-${number}`, span, step, marks, zoom };
    const figures = [
      ...linked.map((chart, i) => plot(column, chart, { ...shared, first: i === 0, last: i === linked.length - 1 })),
      ...charts.map((chart) => plot(grid, chart)),
    ];
    plots = figures.map((drawIn) => drawIn());

    const hint = linked.length ? [element("span", "hint", " Drag to zoom, and double-click to go back.")] : [];
    if (view.note || hint.length) stage.append(element("p", "note", view.note ?? "", ...hint));
    if (view.flame) stage.append(flameGraph(view.flame));
    queueMicrotask(() => stage.style.removeProperty("min-height")); // after uPlot has sized its charts
  };

  picker.hidden = views.length < 2;
  select.addEventListener("change", () => {
    zoomed = undefined;
    draw();
  });
  return draw;
}
