import { axisOf, extent } from "./axes.js";
import { element } from "./dom.js";
import { drawHeat, heatKey } from "./heat.js";
import { kneeKey, legendKey, readOut } from "./legend.js";
import { drawMarks, drawPoints } from "./marks.js";
import { penOf } from "./pens.js";

/** @type {Axis} */
const timeAxis = { unit: "s" };

/**
 * Gives each value its place, and makes a gap of one that a log scale cannot show.
 * @param {Chart} chart
 * @param {number} step
 * @returns {Placed[]}
 */
function placed(chart, step) {
  return (chart.lines ?? []).map((line) => ({
    ...line,
    x: line.x ?? line.y.map((_, i) => (i + 0.5) * step),
    y: line.y.map((value) => (chart.y.log && value !== null && value <= 0 ? null : value)),
  }));
}

/**
 * @param {Chart} chart
 * @param {Link} [link]
 */
function heightOf(chart, link) {
  if (!link) return chart.wide ? 320 : 250;
  return (chart.y.log ? 170 : 124) + (link.last ? 16 : 0);
}

/**
 * Lets a drag zoom every chart of a timeline, and a double click undo it.
 * @param {Link} link
 * @returns {uPlot.Plugin}
 */
function zooming(link) {
  const ready = (/** @type {uPlot} */ u) => u.over.addEventListener("dblclick", () => link.zoom());
  const setSelect = (/** @type {uPlot} */ u) => {
    const { left, width } = u.select;
    if (width > 4) link.zoom([u.posToVal(left, "x"), u.posToVal(left + width, "x")]);
  };
  return { hooks: { ready, setSelect } };
}

/**
 * Adds a chart's figure to parent, and returns what draws in it once every figure has its width.
 * @param {HTMLElement} parent
 * @param {Chart} chart
 * @param {Link} [link]
 * @returns {() => uPlot}
 */
export function plot(parent, chart, link) {
  const { heat, y } = chart;
  const x = chart.x ?? (link?.last ? { ...timeAxis, label: "time since the trial began" } : timeAxis);
  const lines = placed(chart, link?.step ?? 0);
  const marks = link?.marks ?? chart.marks ?? [];
  const caption = element("figcaption", "", element("b", "", chart.title), ...(heat ? [heatKey(heat)] : []));
  const holder = element("div", "canvas");
  Object.assign(holder, { role: "img", ariaLabel: `Chart: ${chart.title}` });
  parent.append(element("figure", chart.wide ? "plot wide" : "plot", caption, holder));

  const places = [...lines.flatMap((line) => line.x), ...marks.flatMap((mark) => [mark.from, mark.to ?? mark.from])];
  const values = lines.flatMap((line) => line.y).filter((value) => value !== null);
  const across = link?.span ?? extent(places, x);
  const up = extent(heat ? [heat.low, heat.high] : values, y);
  /** @type {uPlot.AlignedData} */
  const data = heat ? [across, up] : uPlot.join(lines.map((line) => [line.x, line.y]));
  /** @type {uPlot.Series[]} */
  const series = lines.map((line) => {
    const { stroke, dash } = penOf(line);
    const drawn = { stroke, dash: dash.map((length) => length * uPlot.pxRatio), width: link ? 1.5 : 2 };
    return { ...(line.shape === "dots" ? { paths: () => null } : drawn), points: { show: false } };
  });
  const readout = element("div", "readout");
  readout.hidden = true;

  const drawAxes = (/** @type {uPlot} */ u) => {
    if (heat) drawHeat(u, heat, link?.step ?? 0);
    // A band would tint the cells, whose shade is their value.
    else drawMarks(u, marks, !link || link.first || Boolean(y.log));
  };
  const draw = (/** @type {uPlot} */ u) => {
    for (const line of lines.filter((_, i) => u.series[i + 1].show)) drawPoints(u, line);
  };

  return () => {
    const [width, height] = [holder.clientWidth, heightOf(chart, link)];
    const u = new uPlot(
      {
        width,
        height,
        padding: [16, 18, 0, 0],
        legend: { show: false },
        cursor: {
          y: false,
          points: { show: false },
          drag: { x: Boolean(link), y: false, setScale: false },
          ...(link && { sync: { key: link.key, scales: ["x", null] } }),
        },
        scales: {
          x: { time: false, distr: x.log ? 3 : 1, range: () => across },
          y: { distr: y.log ? 3 : 1, range: () => up },
        },
        axes: [axisOf(x, width - 88, false), axisOf(y, height - 40, true)],
        series: [{}, ...(heat ? [{ paths: () => null, points: { show: false } }] : series)],
        hooks: { drawAxes: [drawAxes], draw: [draw], setCursor: [(u) => readOut(u, readout, lines, x, y)] },
        plugins: link ? [zooming(link)] : [],
      },
      data,
      holder,
    );
    u.over.append(readout);
    caption.append(...lines.map((line, i) => legendKey(line, (show) => u.setSeries(i + 1, { show }))));
    if (lines.some(({ knee }) => knee !== undefined)) caption.append(kneeKey());
    return u;
  };
}
