// One function: who calls it, what it calls, and its lines.
import { heapCommands } from "web/commands.js";
import { fill, html } from "web/dom.js";
import { percent } from "web/format.js";
import { METRICS } from "web/profile.js";
import { frameLabel } from "web/stack_view.js";
import { bar, card, chooser, figure, table } from "web/widgets.js";

/** @import { Page } from "web/page.js" */

const MOST_ROWS = 30;
const CONTEXT_LINES = 6;

/**
 * Adds to the sum of each key once, so that recursion counts no byte twice.
 * @template Key
 * @param {Map<Key, number>} sums
 * @param {Set<Key>} keys
 * @param {number} value
 */
function addOnce(sums, keys, value) {
  for (const key of keys)
    sums.set(key, (sums.get(key) ?? 0) + value);
}

export class FunctionView {
  /** @param {Page} page */
  constructor(page) {
    this.page = page;
    this.sources = page.payload.read("source");
    this.body = html("div");
    this.element = html("section", "function",
      html("div", "toolbar", chooser(page.store, "by", "Measure", page.metricChoices())), this.body);
  }

  /** The chosen one, or at first the one that allocates most. */
  name() {
    const { stacks, store: { state } } = this.page;
    if (state.function)
      return state.function;
    const values = this.page.range().sites[state.by];
    const heaviest = values.reduce((best, value, site) => (value > values[best] ? site : best), 0);
    return values.length ? stacks.functionName(stacks.function[this.page.profile.nodes[heaviest]]) : "";
  }

  /** @param {string} name */
  addUp(name) {
    const { page } = this;
    const { stacks } = page;
    const values = page.range().sites[page.store.state.by];
    const { functions, stacks: hasIt } = stacks.search(stacks.exactly(name)) ?? { functions: [], stacks: [] };
    /** @type {Record<"callers" | "callees", Map<number, number>> & { lines: Map<string, number> }} */
    const sums = { callers: new Map(), callees: new Map(), lines: new Map() };
    let [total, own] = [0, 0];
    page.profile.nodes.forEach((leaf, site) => {
      if (!values[site] || !hasIt[leaf])
        return;
      const [callers, callees, lines] = [new Set(), new Set(), new Set()];
      for (let node = leaf, below = 0; node; below = node, node = stacks.parent[node]) {
        if (!functions[stacks.function[node]])
          continue;
        lines.add(stacks.describe(node).path);
        if (below)
          callees.add(stacks.function[below]);
        if (stacks.parent[node])
          callers.add(stacks.function[stacks.parent[node]]);
      }
      total += values[site];
      own += functions[stacks.function[leaf]] * values[site];
      addOnce(sums.callers, callers, values[site]);
      addOnce(sums.callees, callees, values[site]);
      addOnce(sums.lines, lines, values[site]);
    });
    return { ...sums, total, own };
  }

  /** @param {number} value */
  amount(value) {
    return figure(value, this.page.format(this.page.store.state.by, value));
  }

  /**
   * @param {string} title
   * @param {Map<number, number>} sums
   * @param {number} total
   */
  neighbours(title, sums, total) {
    const { stacks } = this.page;
    const rows = [...sums].sort((a, b) => b[1] - a[1]);
    return card(title, !rows.length ? html("p", "dim", "None.")
      : table(["", "", ">"], rows.slice(0, MOST_ROWS).map(([id, value]) => [
        frameLabel({ name: stacks.functionName(id), place: stacks.functionHome(id) }),
        bar(value / total), this.amount(value)])),
      rows.length > MOST_ROWS && html("p", "dim", `and ${rows.length - MOST_ROWS} more`));
  }

  /**
   * @param {string} path
   * @param {Map<number, number>} values By line.
   * @param {number} total
   */
  listing(path, values, total) {
    const source = this.sources?.find((file) => file.path === path);
    const numbers = [...values.keys()];
    const texts = new Map((source?.lines ?? []).filter(([number]) =>
      numbers.some((line) => Math.abs(line - number) <= CONTEXT_LINES)));
    const lines = [...new Set([...texts.keys(), ...numbers])].sort((a, b) => a - b);
    return card(path,
      source && html("p", source.is_newer ? "caution" : "dim", source.is_newer
        ? "Unchecked, and changed since the run began: these lines may not be the ones that ran."
        : "Unchecked: the file as it was when the page was made, which may not be what was compiled."),
      html("table", "listing", html("tbody", {}, lines.map((line, i) => {
        const value = values.get(line) ?? 0;
        return html("tr", { class: i && line > lines[i - 1] + 1 ? "gap" : "", "data-line": line },
          html("td", "number", value > 0 && this.amount(value)), html("td", {}, value > 0 && bar(value / total)),
          html("td", "number faint", line ? String(line) : "no line"),
          html("td", {}, html("code", {}, texts.get(line))));
      }))));
  }

  /**
   * @param {Map<string, number>} lines By "path:line", or by the module.
   * @param {number} total
   */
  listings(lines, total) {
    /** @type {Map<string, Map<number, number>>} */
    const files = new Map();
    for (const [place, value] of lines) {
      const [, path = place, line = 0] = place.match(/^(.*):(\d+)$/s) ?? [];
      files.set(path, (files.get(path) ?? new Map()).set(Number(line), value));
    }
    return [...files].map(([path, values]) => this.listing(path, values, total));
  }

  commands() {
    const { page } = this;
    return heapCommands(page, ["--tree", "top-down"], page.stacks.exactly(this.name()), false);
  }

  render() {
    const { page } = this;
    const { by } = page.store.state;
    const name = this.name();
    const { callers, callees, lines, total, own } = this.addUp(name);
    fill(this.body,
      html("p", "status", html("b", "name", name), " and what it calls: ", html("b", "shown", this.amount(total)),
        ` ${METRICS[by].phrase}, ${percent(total, page.range().totals[by])} of all. By itself: `,
        this.amount(own), "."),
      html("div", "columns",
        html("div", {}, this.listings(lines, total),
          !this.sources && html("p", "dim", "To see the source here, make the page with --source.")),
        html("div", {}, this.neighbours("Called by", callers, total), this.neighbours("Calls", callees, total))));
  }
}
