// All that the views share: the data, the state, and what follows from the two.

import { basename, signed } from "web/format.js";
import { runningSum } from "web/payload.js";
import { Profile, METRICS, rowsOf } from "web/profile.js";
import { Stacks } from "web/stacks.js";
import { Store } from "web/state.js";

/** @import { Payload } from "web/payload.js" */

/**
 * @template Value
 * @param {Value} value
 * @param {Value[]} allowed The first is the fallback.
 */
function oneOf(value, allowed) {
  return allowed.includes(value) ? value : allowed[0];
}

export class Page {
  /**
   * @param {Payload} payload
   * @param {string[]} views The names of those that this trace has.
   */
  constructor(payload, views) {
    this.payload = payload;
    this.views = views;
    /** @type {{ name: string, parts: Set<number> | null } | null} */
    this.chosen = null;
    this.stacks = new Stacks(payload.read("stacks"));
    this.report = payload.read("report");
    this.about = payload.read("about");
    this.labels = payload.read("labels");
    this.profile = new Profile(payload.read("profile"));
    this.baseline = payload.has("baseline") ? payload.read("baseline") : null;

    /** A sample misses most allocations, so it cannot tell which blocks are temporary. */
    this.metrics = /** @type {Metric[]} */ (Object.keys(METRICS)).filter((metric) =>
      metric !== "temporary" || !(this.report.sampled || this.baseline?.sampled));
    this.store = new Store((state) => this.settle(state));
  }

  /**
   * A fragment may be mistyped, or be that of another page.
   * @param {State} state
   * @returns {State}
   */
  settle(state) {
    const last = this.profile.slices.length;
    const to = state.to < 1 || state.to >= last ? -1 : state.to;
    return {
      ...state,
      view: oneOf(state.view, this.views),
      by: oneOf(state.by, this.metrics),
      group: oneOf(state.group, ["function", "line", "stack"]),
      part: this.partsOf(state.part) ? state.part : "",
      theme: oneOf(state.theme, ["auto", "light", "dark"]),
      from: Math.max(0, Math.min(state.from, (to < 0 ? last : to) - 1)),
      to,
    };
  }

  /** The figures of the selected range. */
  range() {
    const { from, to, part } = this.store.state;
    return this.profile.range(from, to < 0 ? undefined : to, this.partsOf(part));
  }

  /**
   * The parts of a run that --process would choose.
   * @param {string} name A program's path, or a trace's name.
   * @returns {Set<number> | null} null unless the page can tell just those apart.
   */
  partsOf(name) {
    if (this.chosen?.name === name)
      return this.chosen.parts;
    const isChosen = (this.report.processes ?? []).map(({ executable, trace }) =>
      executable === name || basename(trace) === name);
    const parts = new Set(this.about.parts.filter((_, i) => isChosen[i]));
    const isExact = parts.size > 0 && this.about.parts.every((part, i) => parts.has(part) === isChosen[i]);
    this.chosen = { name, parts: isExact ? parts : null };
    return this.chosen.parts;
  }

  /** The baseline, if it is being compared with. Two runs have no part of time in common. */
  comparedBaseline() {
    return this.store.state.compare && this.range().isWhole && !this.store.state.part ? this.baseline : null;
  }

  /** @returns {SiteFigures} */
  sites() {
    const baseline = this.comparedBaseline();
    return baseline
      ? { nodes: runningSum(baseline.node_step), rows: rowsOf(baseline), now: baseline.now, change: baseline.change }
      : { nodes: this.profile.nodes, rows: this.profile.rows, now: this.range().sites, change: null };
  }

  /**
   * @param {Metric} metric
   * @param {number} change
   */
  formatChange(metric, change) {
    const isEstimate = this.report.sampled || this.baseline?.sampled;
    return (isEstimate ? "≈ " : "") + signed(change, METRICS[metric].format);
  }

  /**
   * @param {Metric} metric
   * @param {number} value
   */
  format(metric, value) {
    return (this.report.sampled && value ? "≈ " : "") + METRICS[metric].format(value);
  }

  /** @returns {[Metric, string][]} */
  metricChoices() {
    return this.metrics.map((metric) => [metric, METRICS[metric].label]);
  }
}
