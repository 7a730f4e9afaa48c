// The top of the page: which process this is, what to beware of, and the range's totals.

import { fill, html } from "web/dom.js";
import { basename, count, counted, duration, percent, shellQuote, size } from "web/format.js";
import { METRICS, sum } from "web/profile.js";
import { chooser, figure } from "web/widgets.js";

/** @import { Page } from "web/page.js" */

/** @param {Page} page */
function cautions({ report, about }) {
  const filters = about.filters.map(shellQuote).join(" ");
  return [
    ...report.caveats.map((caveat) => caveat.text),
    filters && `Only part of the heap is counted: ${filters}`,
    
  ].filter((text) => text);
}

/** @param {Page} page */
export function header(page) {
  const { process, duration_us } = page.report;
  const about = page.payload.read("about");
  const [program, ...rest] = process.command.length ? process.command : [process.executable];
  document.title = `${basename(program)} · heapscribe`;

  return html("header", {},
    html("div", "title",
      html("h1", { title: about.command },
        basename(program), " ", html("span", "dim", rest.map(shellQuote).join(" "))),
      chooser(page.store, "theme", "Theme", [["auto", "Auto"], ["light", "Light"], ["dark", "Dark"]])),
    html("p", "dim", `${page.report.merged ? `${count(page.report.merged)} processes together. The run`
      : `Process ${process.pid}`} ${about.ending} after ${duration(duration_us)}.`),
    cautions(page).map((text) => html("p", "caution", text)));
}

/**
 * @param {Page} page
 * @param {Metric} metric
 */
function remark(page, metric) {
  const { totals, peakUs, isWhole } = page.range();
  const suppressed = isWhole && !page.store.state.part && page.report.totals.suppressed_bytes;
  const seconds = (page.profile.boundaryUs(page.range().to) -
    page.profile.boundaryUs(page.range().from)) / 1e6;

  switch (metric) {
  case "peak":
    return `at ${duration(peakUs)}${page.range().from ? ", older blocks included" : ""}`;
  case "live":
    return `in ${counted(totals.blocks, "block")}${page.report.merged && isWhole ? ", as each process ended" : ""}` +
      (suppressed ? `, besides ${size(suppressed)} suppressed` : "");
  case "allocations":
    return seconds >= 0.01 ? `${count(Math.round(totals.allocations / seconds))} a second` : "";
  case "bytes":
    return totals.allocations ? `${size(Math.round(totals.bytes / totals.allocations))} each, on average` : "";
  case "temporary":
    return `${percent(totals.temporary, totals.allocations)} of allocations`;
  }
}

/**
 * @param {Page} page
 * @param {Metric} metric
 */
function tile(page, metric) {
  const { totals, isWhole } = page.range();
  const value = totals[metric];
  const change = sum(page.comparedBaseline()?.change[metric] ?? []);
  const members = /** @type {Record<string, string>} */ (
    { peak: "peak_bytes", live: "live_bytes", bytes: "allocated_bytes" });
  const margin = isWhole && !page.store.state.part && page.report.totals.margins?.[members[metric] ?? metric];
  const label = metric === "peak" && page.store.state.part ? "At the peak of all"
    : metric !== "live" ? METRICS[metric].label
    : isWhole ? "Live at the end" : "Left live by the range";

  return html("div", { "data-metric": metric },
    html("dt", {}, label),
    html("dd", "total",
      figure(value, page.format(metric, value)),
      !!margin && html("small", "dim", `±${percent(margin, value)}`),
      change !== 0 && html("small", { class: change > 0 ? "more" : "less", title: "Since the baseline" },
        page.formatChange(metric, change))),
    html("dd", "dim", remark(page, metric)));
}

/** @param {Page} page */
export function totals(page) {
  const list = html("dl", "totals");
  page.store.watch(() => fill(list, page.metrics.map((metric) => tile(page, metric))));
  return list;
}
