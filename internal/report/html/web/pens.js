import { colour } from "./dom.js";

// Seven colours, eight dashes and five markers, so that no two of a chart's lines share more than one.
const dashes = [[], [7, 4], [2, 3], [9, 3, 2, 3], [16, 4], [4, 4], [8, 2, 2, 2, 2, 2], [2, 6]];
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
