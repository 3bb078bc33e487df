import { element, shape } from "./dom.js";
import { penOf } from "./pens.js";
import { write } from "./units.js";

/**
 * Returns a line's entry in the legend, which hides and shows it.
 * @param {Line} line
 * @param {(show: boolean) => void} toggle
 */
export function legendKey(line, toggle) {
  const { stroke, dash, marker } = penOf(line);
  const swatch = shape("svg", { viewBox: "-13 -6 26 12", "aria-hidden": "true" });
  if (line.shape !== "dots") {
    swatch.append(shape("path", { d: "M-13 0h26", stroke, "stroke-width": "2", "stroke-dasharray": dash.join(" ") }));
  }
  if (line.shape) swatch.append(shape("path", { d: marker, fill: stroke }));
  const key = element("button", "key", swatch, line.name);
  key.ariaPressed = "true";
  key.addEventListener("click", () => {
    const show = key.ariaPressed === "false";
    key.ariaPressed = String(show);
    toggle(show);
  });
  return key;
}

export function kneeKey() {
  return element("span", "key", element("span", "ring"), "knee");
}

/**
 * Shows the values that are nearest the cursor, on the side away from it.
 * @param {uPlot} u
 * @param {HTMLElement} box
 * @param {Placed[]} lines
 * @param {Axis} x
 * @param {Axis} y
 */
export function readOut(u, box, lines, x, y) {
  const left = u.cursor.left ?? -1;
  const shown = lines.filter((_, i) => u.series[i + 1].show);
  box.hidden = left < 0 || shown.length === 0;
  if (box.hidden) return;
  const away = (/** @type {number} */ place) => Math.abs(u.valToPos(place, "x") - left);
  const points = shown.map((line) => {
    const i = line.x.reduce((best, place, j) => (away(place) < away(line.x[best]) ? j : best), 0);
    return { name: line.name, place: line.x[i], value: line.y[i] };
  });
  const nearest = points.reduce((best, point) => (away(point.place) < away(best.place) ? point : best)).place;
  const rows = points.map(({ name, place, value }) => {
    const elsewhere = place === nearest ? "" : ` at ${write(place, x)}`;
    return `\n${name}: ${value === null ? "no value" : write(value, y)}${elsewhere}`;
  });
  box.replaceChildren(element("b", "", write(nearest, x)), ...rows);
  const onLeft = left > u.over.clientWidth / 2;
  Object.assign(box.style, { left: onLeft ? "4px" : "", right: onLeft ? "" : "4px" });
}
