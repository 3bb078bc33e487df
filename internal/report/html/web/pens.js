import { colour } from "./dom.js";

// Seven colours, four dashes and five markers, so that no two of a chart's lines have the same of all.
const dashes = [[], [7, 4], [2, 3], [9, 3, 2, 3]];
const markers = [
  "M-3.5 0a3.5 3.5 0 1 0 7 0a3.5 3.5 0 1 0-7 0",
  "M-3.2-3.2h6.4v6.4h-6.4z",
  "M0-4.4 4.2 3.4h-8.4z",
  "M0-4.6 4.2 0 0 4.6-4.2 0z",
  "M0 4.4 4.2-3.4h-8.4z",
];

/** @param {Line} line */
export function penOf({ pen = 0 }) {
  return { stroke: colour(`pen-${pen % 7}`), dash: dashes[pen % dashes.length], marker: markers[pen % markers.length] };
}
