// The summary: the process, its phases, what lies beside the heap, and the modules' verdicts.

import { command } from "web/commands.js";
import { html } from "web/dom.js";
import { basename, count, counted, duration, size } from "web/format.js";
import { frameLabel } from "web/stack_view.js";
import { bar, card, figure, table } from "web/widgets.js";

/** @import { Page } from "web/page.js" */

const MOST_ROWS = 50;

const SYMBOL_KINDS = /** @type {Record<string, string>} */ ({
  none: "none", exported: "exported functions", functions: "functions", lines: "functions and lines",
});

/**
 * One for each file of the program, however often it was loaded.
 * @param {Page["payload"]} payload
 */
function moduleFiles(payload) {
  const loads = payload.read("modules").modules.filter(({ role }) => role !== "tracer" && role !== "vdso");
  return [...new Map(loads.map((module) => [`${module.crc32} ${module.path}`, module])).values()];
}

/** @param {Page} page */
function processCard({ report, payload, baseline }) {
  const { process, totals, inherited, pools } = report;
  const about = payload.read("about");
  const statuses = moduleFiles(payload).map(({ status }) => status);
  const verdicts = [...new Set(statuses)].map((status) => [status, statuses.filter((s) => s === status).length]);
  /** @type {[string, string | number | null | undefined][]} */
  const facts = [
    ["Command", about.command],
    ["Process", `${process.pid}, ${process.forked ? "forked from" : "child of"} ${process.ppid}, on ${process.host}`],
    ["Started", new Date(process.start_unix_us / 1000).toLocaleString()],
    ["Allocator", process.allocator],
    ["Modules", verdicts.map(([status, files]) => `${files} ${status}`).join(", ")],
    ["Trace", report.trace],
    ["Baseline", baseline?.path],
    ["Highest RSS seen", totals.peak_rss_bytes && size(totals.peak_rss_bytes)],
    ["Own mappings", totals.mapped_peak_bytes && `${size(totals.mapped_peak_bytes)} at most`],
    ["Pools", pools.allocations && `${size(pools.peak_bytes)} at most, ${counted(pools.allocations, "block")} in all`],
    ["Inherited", inherited?.bytes && `${size(inherited.bytes)}, of which ${size(inherited.live_bytes)} is live`],
    ["Unmatched frees", totals.unmatched_frees && count(totals.unmatched_frees)],
    ["Made by", `heapscribe ${about.version}`],
  ];
  return card("Process", html("dl", "facts", facts.flatMap(([name, value]) =>
    (value ? [html("dt", {}, name), html("dd", {}, String(value))] : []))));
}

/** @param {Page} page */
function phasesCard(page) {
  const { profile } = page;
  const rows = profile.phases().map(({ name, from, to }) => {
    const { totals } = profile.addUp(from, to);
    return [
      html("button", { class: "link", click: () => page.store.update({ from, to, view: "flame" }) }, name),
      duration(profile.boundaryUs(from)),
      .../** @type {Metric[]} */ (["peak", "allocations", "bytes", "live"])
        .map((metric) => figure(totals[metric], page.format(metric, totals[metric]))),
    ];
  });
  const unlisted = profile.data.mark_count - (rows.length - 1);
  return rows.length > 0 && card("Phases",
    table(["Phase", ">Begins", ">Peak", ">Allocations", ">Allocated", ">Left live"], rows),
    unlisted > 0 && html("p", "dim", `The last one takes in ${counted(unlisted, "further mark")}.`));
}

/**
 * @param {Page} page
 * @param {string} title
 * @param {[string, { blocks: number, bytes: number }][]} buckets
 */
function histogramCard(page, title, buckets) {
  const most = Math.max(...buckets.map(([, { blocks }]) => blocks));
  return buckets.length > 0 && card(title, table(["", "", ">Blocks", ">Bytes"],
    buckets.map(([label, { blocks, bytes }]) =>
      [label, bar(blocks / most), page.format("allocations", blocks), page.format("bytes", bytes)])));
}

/** @param {Page} page */
function threadsCard(page) {
  const threads = page.report.threads.toSorted((a, b) => b.allocated_bytes - a.allocated_bytes);
  return threads.length > 1 && card("Threads",
    table(["Thread", ">Own peak", ">Live", ">Allocations", ">Allocated"],
      threads.slice(0, MOST_ROWS).map((thread) => [
        `${thread.name} (${thread.tid})`,
        page.format("peak", thread.own_peak_bytes),
        page.format("live", thread.live_bytes),
        page.format("allocations", thread.allocations),
        page.format("bytes", thread.allocated_bytes),
      ])),
    threads.length > MOST_ROWS && html("p", "dim", `and ${count(threads.length - MOST_ROWS)} more`));
}

/** @param {ReportFrame | null | undefined} frame */
function reportFrame(frame) {
  return frame && frameLabel({
    name: frame.function ?? `${basename(frame.module ?? "")}+${frame.offset}`,
    place: frame.file ? `${basename(frame.file)}:${frame.line}` : "",
  }, false);
}

/** @param {Page} page */
function misuseCard({ report }) {
  return report.misuse.length > 0 && card("Wrong and failed calls",
    table(["What", ">Times", "Allocated in", "Released in"], report.misuse.slice(0, MOST_ROWS).map((misuse) => [
      misuse.kind === "failed" ? `${misuse.allocated_with} of ${size(misuse.size)} failed`
        : misuse.kind === "mismatch" ? `${misuse.allocated_with} released by ${misuse.released_with}`
          : "freed twice",
      count(misuse.count),
      reportFrame(misuse.stack[0]),
      reportFrame(misuse.caller),
    ])),
    report.misuse.length > MOST_ROWS && html("p", "dim", `and ${count(report.misuse.length - MOST_ROWS)} more`));
}

/** @param {Page} page */
function modulesCard({ payload }) {
  return card("Modules", table(["File", "Verdict", "Symbols", "CRC"], moduleFiles(payload).map((module) => [
    [module.path, module.advice && html("p", "dim", module.advice)],
    html("span", `verdict ${module.status}`, module.status),
    SYMBOL_KINDS[module.symbols] ?? module.symbols,
    html("code", {}, module.crc32?.slice(2)),
  ])));
}

export class SummaryView {
  /** @param {Page} page */
  constructor(page) {
    const { sizes, lifetimes } = page.report.histograms;
    this.page = page;
    this.note = html("p", "dim", "The summary is of the whole run, whatever the range.");
    this.element = html("section", "summary",
      this.note,
      html("div", "columns",
        html("div", {}, processCard(page), phasesCard(page), threadsCard(page),
          histogramCard(page, "Lifetimes of freed blocks", lifetimes.map((bucket) =>
            [bucket.under_us ? `under ${duration(bucket.under_us)}` : "longer", bucket]))),
        histogramCard(page, "Sizes", sizes.map((bucket) =>
          [`up to ${size(bucket.up_to_bytes).replace(/\.0+ /, " ")}`, bucket]))),
      misuseCard(page),
      modulesCard(page));
  }

  commands() {
    return [command(this.page, "report", ["--threads", "--histograms"]), command(this.page, "timeline", [])];
  }

  render() {
    this.note.hidden = this.page.range().isWhole;
  }
}
