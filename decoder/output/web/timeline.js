// The timeline, on which a range is chosen for all the other views.

import { rangeFlags } from "web/commands.js";
import { fill, html, set } from "web/dom.js";
import { basename, duration, shellQuote, size } from "web/format.js";
import { drawChart, PLOT, seriesOf } from "web/timeline_chart.js";
import { chooser, hideTooltip, legend, showTooltip, swatch } from "web/widgets.js";

/** @import { Page } from "web/page.js" */
/** @import { Series } from "web/timeline_chart.js" */

const LEAST_DRAG_PIXELS = 4;

export class Timeline {
  /** @param {Page} page */
  constructor(page) {
    const data = page.payload.read("timeline");
    this.page = page;
    this.last = page.profile.slices.length;
    this.endUs = Math.max(1, page.report.duration_us);
    this.timesUs = data.points.map((point) => point.time_us);
    this.series = seriesOf(data);
    this.drawn = "";
    /** @type {{ anchor: number, startX: number, hasMoved: boolean } | null} */
    this.drag = null;

    this.chart = html("div");
    this.status = html("p", "status");
    this.key = html("span");
    this.shades = [html("div", "shade"), html("div", "shade")];
    this.handles = [this.handle("from", "Start of the range"), this.handle("to", "End of the range")];
    this.cursor = html("div", { class: "cursor", hidden: true });
    this.plot = html("div", {
      class: "plot",
      style: `inset: ${PLOT.top}px ${PLOT.right}px ${PLOT.bottom}px ${PLOT.left}px`,
      pointerdown: (event) => this.startDrag(event),
      pointermove: (event) => (this.drag ? this.dragTo(event) : this.describe(event)),
      pointerup: () => this.endDrag(),
      pointercancel: () => (this.drag = null),
      pointerleave: hideTooltip,
    }, this.markLines(), this.shades, this.cursor, this.handles);

    this.element = html("section", "timeline",
      html("div", "caption", this.status, this.key,
        chooser(page.store, "rss", "Curves", [[true, "All"], [false, "Heap only"]])),
      this.phaseButtons(),
      html("div", "picture", this.chart, this.plot));
  }

  /** @param {number} boundary */
  percentAt(boundary) {
    return boundary === this.last ? 100 : (100 * this.page.profile.boundaryUs(boundary)) / this.endUs;
  }

  markLines() {
    return this.page.profile.phases().slice(1).map(({ from }) =>
      html("div", { class: "mark", style: `left: ${this.percentAt(from)}%` }));
  }

  phaseButtons() {
    const phases = this.page.profile.phases();
    return phases.length > 0 && html("div",
      { class: "phases", style: `margin: 0 ${PLOT.right}px 0 ${PLOT.left}px` },
      phases.map(({ name, from, to }) => html("button", {
        title: name,
        style: `flex-grow: ${this.percentAt(to) - this.percentAt(from) + 0.01}`,
        click: () => this.page.store.update({ from, to }),
      }, name)));
  }

  /**
   * @param {"from" | "to"} end
   * @param {string} label
   */
  handle(end, label) {
    /** @param {KeyboardEvent} event */
    const keydown = (event) => {
      const { from, to } = this.page.range();
      const [least, most] = end === "from" ? [0, to - 1] : [from + 1, this.last];
      const step = { ArrowLeft: -1, ArrowRight: 1, PageDown: -10, PageUp: 10, Home: -most, End: most }[event.key];
      if (event.key === "Escape") this.selectAll();
      if (step === undefined) return;
      event.preventDefault();
      const moved = Math.max(least, Math.min(most, this.page.range()[end] + step));
      this.page.store.update({ [end]: moved }, { replace: true });
    };
    return html("div", {
      class: "handle", role: "slider", tabindex: 0, "aria-label": label, "aria-valuemax": this.last, keydown,
    });
  }

  selectAll() {
    this.page.store.update({ from: 0, to: -1 });
  }

  /** @param {PointerEvent} event */
  timeAt({ clientX }) {
    const { left, width } = this.plot.getBoundingClientRect();
    return Math.max(0, Math.min(1, (clientX - left) / width)) * this.endUs;
  }

  /** @param {PointerEvent} event */
  boundaryAt(event) {
    const timeUs = this.timeAt(event);
    const distance = (/** @type {number} */ at) => Math.abs(this.page.profile.boundaryUs(at) - timeUs);
    let nearest = timeUs === this.endUs ? this.last : 0;
    for (let at = 0; at <= this.last; at++) if (distance(at) < distance(nearest)) nearest = at;
    return nearest;
  }

  /** @param {PointerEvent} event */
  startDrag(event) {
    if (event.button) return;
    const { from, to, isWhole } = this.page.range();
    const grabbed = isWhole ? -1 : this.handles.findIndex((handle) => handle === event.target);
    const anchor = [to, from][grabbed] ?? this.boundaryAt(event);
    this.drag = { anchor, startX: event.clientX, hasMoved: false };
    this.plot.setPointerCapture(event.pointerId);
    hideTooltip();
  }

  /** @param {PointerEvent} event */
  dragTo(event) {
    const { drag } = this;
    if (!drag || (!drag.hasMoved && Math.abs(event.clientX - drag.startX) < LEAST_DRAG_PIXELS)) return;
    const at = this.boundaryAt(event);
    const from = Math.min(drag.anchor, at, this.last - 1);
    this.page.store.update({ from, to: Math.max(drag.anchor, at, from + 1) }, { replace: drag.hasMoved });
    drag.hasMoved = true;
  }

  endDrag() {
    if (this.drag?.hasMoved === false) this.selectAll();
    this.drag = null;
  }

  /** @param {PointerEvent} event */
  describe(event) {
    const timeUs = this.timeAt(event);
    const point = Math.max(0, this.timesUs.findLastIndex((start) => start <= timeUs));
    showTooltip(event, html("p", "dim", duration(timeUs)), this.series.map(({ label, colour, values }) => {
      const value = values[point];
      return value !== null && html("p", {}, swatch(colour), `${label} `, html("b", {}, size(value)));
    }));
  }

  /** @param {RangeFigures} range */
  describeRange(range) {
    const { profile } = this.page;
    if (range.isWhole) return [html("b", {}, "Whole run."), html("span", "dim", " Drag to select a range.")];
    return [
      html("b", {}, `${duration(profile.boundaryUs(range.from))} to ${duration(profile.boundaryUs(range.to))}. `),
      html("span", "dim",
        `Ends snap to marks and ${duration(profile.data.step_us)} steps. Exact for `,
        html("code", {}, rangeFlags(this.page).map(shellQuote).join(" "))),
      html("button", { class: "link", click: () => this.selectAll() }, "Whole run"),
    ];
  }

  /** @returns {Series[]} That of the chosen program or process, if there is one. */
  chosenSeries() {
    const { profile, store } = this.page;
    const { parts } = this.page.range();
    if (!parts)
      return [];
    const held = profile.heldBy(parts);
    const values = this.timesUs.map((timeUs) => held[profile.slices.findIndex(({ end_us }) => end_us >= timeUs)] ?? 0);
    return [{ label: basename(store.state.part), colour: "var(--more)", values }];
  }

  drawCurves() {
    const width = this.chart.clientWidth;
    const { rss, part } = this.page.store.state;
    if (this.drawn === `${width} ${rss} ${part}`)
      return;
    this.drawn = `${width} ${rss} ${part}`;
    const series = [...this.series.slice(0, rss ? undefined : 1), ...this.chosenSeries()];
    fill(this.chart, drawChart(this.timesUs, series, this.endUs, width));
    fill(this.key, legend(series.map(({ colour, label }) => [colour, label])));
  }

  /** @param {number | undefined} cursorUs The moment that the current view shows, if it shows one. */
  render(cursorUs) {
    const range = this.page.range();
    this.drawCurves();
    this.shades[0].style.cssText = `left: 0; width: ${this.percentAt(range.from)}%`;
    this.shades[1].style.cssText = `right: 0; left: ${this.percentAt(range.to)}%`;
    [range.from, range.to].forEach((boundary, i) => set(this.handles[i], {
      style: `left: ${this.percentAt(boundary)}%`,
      "aria-valuenow": boundary,
      "aria-valuetext": duration(this.page.profile.boundaryUs(boundary)),
    }));
    set(this.cursor, { hidden: cursorUs === undefined, style: `left: ${(100 * (cursorUs ?? 0)) / this.endUs}%` });
    this.plot.classList.toggle("whole", range.isWhole);
    const { store } = this.page;
    fill(this.status, store.state.part && [
      html("b", "chosen", `Only ${basename(store.state.part)}. `),
      html("button", { class: "link all", click: () => store.update({ part: "" }) }, "All processes"),
    ], this.describeRange(range));
  }
}
