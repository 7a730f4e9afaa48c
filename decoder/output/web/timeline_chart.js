// The timeline's curves and axes.

import { svg } from "web/dom.js";
import { duration, size } from "web/format.js";

/** @typedef {{ label: string, colour: string, values: (number | null)[] }} Series */

export const PLOT = { left: 62, right: 8, top: 8, height: 124, bottom: 22 };

/**
 * The heap, and those of the others that are large enough to be seen beside it.
 * @param {TimelineData} timeline
 * @returns {Series[]}
 */
export function seriesOf({ points }) {
  const least = Math.max(...points.map((point) => point.heap_bytes)) / 50;
  return [
    { label: "heap", colour: "var(--accent)", values: points.map((point) => point.heap_bytes) },
    { label: "RSS", colour: "var(--rss)", values: points.map((point) => point.rss_bytes) },
    { label: "mappings", colour: "var(--mapped)", values: points.map((point) => point.mapped_bytes) },
  ].filter(({ values }, i) => i === 0 || values.some((value) => Number(value) > least));
}

/**
 * @param {number} end
 * @param {number} most
 * @param {number[]} steps Rising.
 */
function ticks(end, most, steps) {
  const step = steps.find((candidate) => end / candidate <= most) ?? end;
  return Array.from({ length: Math.floor(end / step) + 1 }, (_, i) => i * step);
}

const SIZE_STEPS = Array.from({ length: 64 }, (_, power) => 2 ** power);
const TIME_STEPS_US = [
  ...[1, 2, 5, 10, 20, 50, 100, 200, 500].map((ms) => ms * 1e3),
  ...[1, 2, 5, 10, 30].map((seconds) => seconds * 1e6),
  ...[1, 2, 5, 10, 30, 60, 120, 360, 720, 1440, 10080].map((minutes) => minutes * 6e7),
];

/**
 * @param {number[]} timesUs When each value begins to hold.
 * @param {Series[]} series
 * @param {number} endUs
 * @param {number} width
 */
export function drawChart(timesUs, series, endUs, width) {
  // Mappings are often reservations far larger than anything in use, so they set no scale.
  const scaling = series.filter(({ label }) => label !== "mappings");
  const highest = Math.max(1, ...scaling.flatMap(({ values }) => values.map(Number)));
  const x = (/** @type {number} */ timeUs) =>
    (PLOT.left + (timeUs / endUs) * (width - PLOT.left - PLOT.right)).toFixed(1);
  const y = (/** @type {number} */ bytes) =>
    (PLOT.top + PLOT.height * (1 - Math.min(bytes / highest, 1.2))).toFixed(1);

  /** @param {Series} line */
  const steps = ({ values }) => values
    .flatMap((value, i) => (value === null ? []
      : [`${x(timesUs[i])},${y(value)}`, `${x(timesUs[i + 1] ?? endUs)},${y(value)}`]))
    .join(" ");

  return svg("svg", { width, height: PLOT.top + PLOT.height + PLOT.bottom, "aria-hidden": true },
    ticks(highest, 4, SIZE_STEPS).flatMap((bytes) => [
      svg("line", { x1: x(0), x2: x(endUs), y1: y(bytes), y2: y(bytes) }),
      svg("text", { x: PLOT.left - 8, y: y(bytes), dy: 4, "text-anchor": "end" },
        size(bytes).replace(/\.0+ /, " ")),
    ]),
    ticks(endUs * 0.985, width / 110, TIME_STEPS_US).map((timeUs) =>
      svg("text", { x: x(timeUs), y: y(0), dy: 16, "text-anchor": timeUs ? "middle" : "start" },
        duration(timeUs))),
    svg("polygon", { points: `${x(0)},${y(0)} ${steps(series[0])} ${x(endUs)},${y(0)}` }),
    series.map((line) => svg("polyline", { points: steps(line), style: `stroke: ${line.colour}` })));
}
