import { colour, element, font } from "./dom.js";
import { penOf } from "./pens.js";
import { write } from "./units.js";

/**
 * Lets paint draw in CSS pixels, from the top left of the plotting area.
 * @param {uPlot} u
 * @param {(context: CanvasRenderingContext2D, width: number, height: number) => void} paint
 */
export function overlay(u, paint) {
  const { ctx, bbox } = u;
  const ratio = uPlot.pxRatio;
  ctx.save();
  ctx.setTransform(ratio, 0, 0, ratio, bbox.left, bbox.top);
  ctx.setLineDash([]);
  Object.assign(ctx, { font: font(11), textAlign: "left", textBaseline: "bottom", lineWidth: 1 });
  paint(ctx, bbox.width / ratio, bbox.height / ratio);
  ctx.restore();
}

/**
 * Spikes and events are listed under the timeline, and have only their tag on it.
 * @param {Mark[]} marks
 */
function tags(marks) {
  let count = 0;
  return marks.map(({ kind }) => (kind === "spike" ? `▼${++count}` : kind === "event" ? `◆${++count}` : ""));
}

/** @param {Mark[]} marks */
export function markList(marks) {
  const items = tags(marks).flatMap((tag, i) => {
    const { kind, from, label } = marks[i];
    const text = `${kind === "spike" ? "Spike at" : "At"} ${write(Number(from.toFixed(1)), { unit: "s" })}, ${label}`;
    return tag ? [element("li", kind, element("b", "", tag), " ", text)] : [];
  });
  return element("ol", "marks", ...items);
}

/**
 * @param {uPlot} u
 * @param {Mark[]} marks in order of place
 * @param {boolean} labelled
 */
export function drawMarks(u, marks, labelled) {
  overlay(u, (context, width, height) => {
    const tagged = tags(marks);
    let free = -Infinity; // where the last label ended
    marks.forEach((mark, i) => {
      const [start, end] = [mark.from, mark.to ?? mark.from].map((x) => u.valToPos(x, "x"));
      if (end < 0 || start > width) return;
      const [left, right] = [Math.max(start, 0), Math.min(end, width)];
      const tone = colour({ spike: "bad", event: "ink", stage: "soft", band: "soft" }[mark.kind]);
      Object.assign(context, { fillStyle: tone, strokeStyle: tone, globalAlpha: 0.14 });
      if (mark.to) context.fillRect(left, 0, Math.max(right - left, 2), height);
      context.globalAlpha = 1;
      if (mark.kind !== "spike") {
        context.setLineDash(mark.kind === "event" ? [] : [3, 3]);
        context.stroke(new Path2D(`M${left} 0v${height}`));
      }
      const text = tagged[i] || mark.label;
      const length = context.measureText(text).width;
      const at = Math.min(tagged[i] ? (left + right) / 2 - 5 : left, width - length);
      if (labelled && at >= free) {
        context.fillText(text, at, -2);
        free = at + length + 3;
      }
    });
  });
}

/**
 * Draws a line's markers, and a ring at its knee. A bare line gets a dot where a value stands alone between gaps.
 * @param {uPlot} u
 * @param {Placed} line
 */
export function drawPoints(u, line) {
  const pen = penOf(line);
  const marker = new Path2D(pen.marker);
  overlay(u, (context, width) => {
    Object.assign(context, { fillStyle: pen.stroke, strokeStyle: pen.stroke, lineWidth: 1.5 });
    line.y.forEach((value, i) => {
      const alone = line.y[i - 1] == null && line.y[i + 1] == null;
      if (value === null || !(line.shape || alone)) return;
      const x = u.valToPos(line.x[i], "x");
      if (x < 0 || x > width) return;
      context.save();
      context.translate(x, u.valToPos(value, "y"));
      if (!line.shape) context.scale(0.7, 0.7);
      context.fill(marker);
      if (i === line.knee) context.stroke(new Path2D("M-8 0a8 8 0 1 0 16 0a8 8 0 1 0-16 0"));
      context.restore();
    });
  });
}
