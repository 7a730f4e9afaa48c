// The table of allocation sites.

import { fill, html, set } from "web/dom.js";
import { count, counted, percent, signed } from "web/format.js";
import { METRICS } from "web/profile.js";
import { frameLabel, stackList } from "web/stack_view.js";
import { bar, chooser, disclosure, figure, searchBox } from "web/widgets.js";

/** @import { Page } from "web/page.js" */
/** @import { Profile } from "web/profile.js" */

/**
 * @typedef {object} Row
 * @property {number} node Of any of its sites.
 * @property {number[]} sites
 * @property {Record<Metric, number>} now
 * @property {Record<Metric, number>} before In the baseline.
 */

const PAGE_ROWS = 100;
const STACKS_SHOWN = 3;

const noFigures = () => ({ peak: 0, live: 0, allocations: 0, bytes: 0, temporary: 0 });

export class SitesView {
  /** @param {Page} page */
  constructor(page) {
    const { store } = page;
    this.page = page;
    this.status = html("p", "status");
    this.body = html("tbody");
    this.more = html("p");
    this.headings = page.metrics.map((by) => html("th", "number", html("button", {
      click: () => store.update({ by, ascending: store.state.by === by && !store.state.ascending }),
    }, METRICS[by].label)));

    this.element = html("section", "sites",
      html("div", "toolbar",
        chooser(store, "group", "One row for each",
          [["function", "Functions"], ["line", "Lines"], ["stack", "Stacks"]]),
        searchBox(store)),
      html("div", "caption", this.status),
      html("table", {},
        html("thead", {}, html("tr", {}, html("th", {}, "Allocated in"), html("th", "share"), this.headings)),
        this.body),
      this.more);
  }

  /** Lines and offsets move between builds, so only functions are compared. */
  baseline() {
    return this.page.store.state.group === "function" ? this.page.comparedBaseline() : null;
  }

  rows() {
    const { page } = this;
    const { stacks } = page;
    const { group, search } = page.store.state;
    const keys = group === "function" ? stacks.function : group === "line" ? stacks.frame : null;
    const matches = stacks.search(search);
    /** @type {Map<number, Row>} */
    const rows = new Map();

    /** @type {(profile: Profile, range: RangeFigures, side: "now" | "before") => void} */
    const add = ({ nodes }, { sites }, side) => nodes.forEach((node, site) => {
      if (!(sites.allocations[site] || sites.peak[site]) || matches?.stacks[node] === 0) return;
      const key = keys ? keys[node] : node;
      let row = rows.get(key);
      if (!row) rows.set(key, (row = { node, sites: [], now: noFigures(), before: noFigures() }));
      if (side === "now") row.sites.push(site);
      for (const metric of page.metrics) row[side][metric] += sites[metric][site];
    });

    add(page.profile, page.range(), "now");
    const baseline = this.baseline();
    if (baseline) add(baseline, baseline.range(), "before");
    return [...rows.values()];
  }

  render() {
    const { page } = this;
    const { by, ascending, group, search } = page.store.state;
    const sign = ascending ? -1 : 1;
    const rows = this.rows().sort((a, b) =>
      sign * (b.now[by] - a.now[by] || b.now.bytes - a.now.bytes) || a.node - b.node);
    const total = rows.reduce((sum, row) => sum + row.now[by], 0);

    this.headings.forEach((heading, i) => set(heading, {
      "aria-sort": page.metrics[i] !== by ? undefined : ascending ? "ascending" : "descending",
    }));
    fill(this.status,
      `${counted(rows.length, group)}${search && ", counting only the stacks that match"}: `,
      html("b", {}, figure(total, page.format(by, total))), ` ${METRICS[by].phrase}`);
    fill(this.body);
    this.append(rows);
  }

  /** @param {Row[]} rows Those that are not shown yet. */
  append(rows) {
    this.body.append(...rows.slice(0, PAGE_ROWS).map((row) => this.rowElement(row)));
    const rest = rows.slice(PAGE_ROWS);
    fill(this.more, rest.length > 0 && html("button", { class: "link", click: () => this.append(rest) },
      `Show ${Math.min(rest.length, PAGE_ROWS)} more of ${count(rest.length)}`));
  }

  /** @param {Row} row */
  rowElement(row) {
    const { page } = this;
    const { stacks } = page;
    const { group, by } = page.store.state;
    const frame = stacks.describe(row.node);
    const label = group === "function"
      ? { name: frame.name, place: frame.place && stacks.functionHome(stacks.function[row.node]) }
      : frame;
    const callers = group === "stack" ? stacks.path(row.node).slice(1, 4) : [];
    const total = page.range().totals[by];

    return html("tr", {},
      html("td", {}, disclosure([
        frameLabel(label),
        html("span", "callers", callers.map((node) => ` ← ${stacks.functionName(stacks.function[node])}`)),
      ], () => this.heaviestStacks(row))),
      html("td", { class: "share", title: percent(row.now[by], total) }, bar(row.now[by] / (total || 1))),
      page.metrics.map((metric) => this.cell(row, metric)));
  }

  /**
   * @param {Row} row
   * @param {Metric} metric
   */
  cell({ now, before }, metric) {
    const change = this.baseline() ? now[metric] - before[metric] : 0;
    return html("td", { class: now[metric] ? "number" : "number faint", "data-metric": metric },
      figure(now[metric], this.page.format(metric, now[metric])),
      change !== 0 && html("small", change > 0 ? "more" : "less", signed(change, METRICS[metric].format)));
  }

  /** @param {Row} row */
  heaviestStacks({ sites }) {
    const { page } = this;
    const { by } = page.store.state;
    const { [by]: values, bytes } = page.range().sites;
    if (!sites.length) return html("p", "dim", "It allocates only in the baseline.");

    const heaviest = sites.sort((a, b) => values[b] - values[a] || bytes[b] - bytes[a]);
    return [
      ...heaviest.slice(0, STACKS_SHOWN).flatMap((site) => [
        sites.length > 1 && html("p", "dim", `${page.format(by, values[site])} ${METRICS[by].phrase} by`),
        stackList(page.stacks, page.profile.nodes[site], sites.length > 1 ? 6 : 16),
      ]),
      sites.length > STACKS_SHOWN &&
        html("p", "dim", `and ${counted(sites.length - STACKS_SHOWN, "more stack")}`),
    ];
  }
}
