// The table of allocation sites.

import { heapCommands } from "web/commands.js";
import { fill, html, set } from "web/dom.js";
import { count, counted, percent } from "web/format.js";
import { METRICS, sum } from "web/profile.js";
import { frameLabel, stackLabel, stackList } from "web/stack_view.js";
import { bar, baselineChooser, chooser, disclosure, figure, searchBox } from "web/widgets.js";

/** @import { Page } from "web/page.js" */

/**
 * @typedef {object} Row
 * @property {number} key
 * @property {number} node Of any of its sites.
 * @property {number[]} sites
 * @property {Record<Metric, number>} now
 * @property {Record<Metric, number>} change Since the baseline.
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
        baselineChooser(page),
        searchBox(store)),
      html("div", "caption", this.status),
      html("table", {},
        html("thead", {}, html("tr", {}, html("th", {}, "Allocated in"), html("th", "share"), this.headings)),
        this.body),
      this.more);
  }

  rows() {
    const { page } = this;
    const { stacks } = page;
    const { group, search } = page.store.state;
    const matches = stacks.search(search);
    /** @type {Map<number, Row>} */
    const rows = new Map();

    const { nodes, now, change, rows: { [group]: keys } } = page.sites();
    nodes.forEach((node, site) => {
      const isIdle = !now.allocations[site] && !now.peak[site] && !change?.allocations[site];
      if (isIdle || matches?.stacks[node] === 0) return;
      const key = keys[site];
      let row = rows.get(key);
      if (!row) rows.set(key, (row = { key, node, sites: [], now: noFigures(), change: noFigures() }));
      row.sites.push(site);
      for (const metric of page.metrics) {
        row.now[metric] += now[metric][site];
        row.change[metric] += change ? change[metric][site] : 0;
      }
    });
    return [...rows.values()];
  }

  render() {
    const { page } = this;
    const { by, ascending, group, search } = page.store.state;
    const sign = ascending ? -1 : 1;
    const rows = this.rows().sort((a, b) =>
      sign * (b.change[by] - a.change[by] || b.now[by] - a.now[by] || b.now.bytes - a.now.bytes) || a.node - b.node);
    const total = sum(rows.map((row) => row.now[by]));

    this.headings.forEach((heading, i) => set(heading, {
      "aria-sort": page.metrics[i] !== by ? undefined : ascending ? "ascending" : "descending",
    }));
    fill(this.status,
      `${counted(rows.length, group)}${search && ", counting only the stacks that match"}: `,
      html("b", {}, figure(total, page.format(by, total))), ` ${METRICS[by].phrase}`,
      page.comparedBaseline() && ". Sorted by the change since the baseline.");
    fill(this.body);
    this.append(rows);
  }

  commands() {
    return heapCommands(this.page, ["--group-by", this.page.store.state.group]);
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
    const home = stacks.functionHome(stacks.function[row.node]);
    const runtime = group !== "stack" && page.labels[row.key];
    const label = runtime ? { name: `[runtime] ${runtime}`, place: "" }
      : group === "function" ? { name: frame.name, place: frame.place && home }
      : { ...frame, fullName: row.sites.length > 1 ? frame.name : frame.fullName };
    const total = page.range().totals[by];

    return html("tr", {},
      html("td", {}, disclosure([group === "stack" ? stackLabel(stacks, row.node) : frameLabel(label)],
        () => this.heaviestStacks(row))),
      html("td", { class: "share", title: percent(row.now[by], total) }, bar(row.now[by] / (total || 1))),
      page.metrics.map((metric) => this.cell(row, metric)));
  }

  /**
   * @param {Row} row
   * @param {Metric} metric
   */
  cell({ now, change: changes }, metric) {
    const change = changes[metric];
    return html("td", { class: now[metric] ? "number" : "number faint", "data-metric": metric },
      figure(now[metric], this.page.format(metric, now[metric])),
      change !== 0 && html("small", change > 0 ? "more" : "less", this.page.formatChange(metric, change)));
  }

  /** @param {Row} row */
  heaviestStacks({ sites }) {
    const { page } = this;
    const { by } = page.store.state;
    const { nodes, now: { [by]: values, bytes } } = page.sites();

    const heaviest = sites.sort((a, b) => values[b] - values[a] || bytes[b] - bytes[a]);
    return [
      ...heaviest.slice(0, STACKS_SHOWN).flatMap((site) => [
        sites.length > 1 && html("p", "dim", `${page.format(by, values[site])} ${METRICS[by].phrase} by`),
        stackList(page.stacks, nodes[site], sites.length > 1 ? 6 : 16),
      ]),
      sites.length > STACKS_SHOWN &&
        html("p", "dim", `and ${counted(sites.length - STACKS_SHOWN, "more stack")}`),
    ];
  }
}
