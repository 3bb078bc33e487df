import { colour, element } from "./dom.js";
import { overlay } from "./marks.js";

/** @param {Heat} heat */
export function heatKey(heat) {
  return element("span", "key", "1", element("span", "shades"), `${heat.most.toLocaleString("en")} calls in a cell`);
}

/**
 * Shades each cell by its calls. Even one call is plain to see.
 * @param {uPlot} u
 * @param {Heat} heat
 * @param {number} step the seconds in a column
 */
export function drawHeat(u, heat, step) {
  // Whole device pixels leave no seam between cells.
  const snap = (/** @type {number} */ at) => Math.round(at * uPlot.pxRatio) / uPlot.pxRatio;
  const edges = Array.from({ length: heat.rows + 1 }, (_, row) =>
    snap(u.valToPos(heat.low * (heat.high / heat.low) ** (row / heat.rows), "y")),
  );
  overlay(u, (context, width) => {
    context.fillStyle = colour("pen-0");
    heat.columns.forEach((column, i) => {
      const [left, right] = [i, i + 1].map((n) => snap(Math.min(Math.max(u.valToPos(n * step, "x"), 0), width)));
      [...column].forEach((letter, row) => {
        if (letter === ".") return;
        context.globalAlpha = 0.16 + (0.84 * (letter.charCodeAt(0) - "a".charCodeAt(0))) / 25;
        context.fillRect(left, edges[row + 1], right - left, edges[row] - edges[row + 1]);
      });
    });
  });
}
