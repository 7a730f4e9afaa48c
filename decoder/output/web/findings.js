// What was found, each sentence with a way to its evidence. decoder/query/findings.c decides.
import { html } from "web/dom.js";

/** @import { Page } from "web/page.js" */

/**
 * @param {Page} page
 * @param {Finding} finding
 * @returns {[string, Partial<State>] | undefined}
 */
function evidence({ views }, { kind, frame }) {
  /** @type {Record<string, [string, Partial<State>]>} */
  const links = {
    misuse: ["See the calls", { view: "summary" }],
    growth: ["See the growth", { view: "growth" }],
    lost: ["See the leaks", { view: "leaks" }],
    rss: ["See the map", { view: "map", frame }],
    inherited: ["See what", { view: "beside" }],
    peak: ["See the rest", { view: "sites", by: "peak", group: "function" }],
    churn: ["See the churn", { view: "sites", by: "temporary", group: "function" }],
  };
  return views.includes(links[kind]?.[1].view ?? "") ? links[kind] : undefined;
}

/** @param {Page} page */
export function findings(page) {
  const whole = { from: 0, to: -1, search: "", part: "", compare: false };
  return html("ul", { class: "findings", "aria-label": "Findings" }, page.payload.read("findings").map((finding) => {
    const link = evidence(page, finding);
    const click = () => {
      page.store.update({ ...whole, ...link?.[1] });
      document.querySelector("nav")?.scrollIntoView();
    };
    return html("li", { class: finding.is_problem ? "problem" : "", "data-finding": finding.kind },
      finding.text, page.report.sampled && finding.kind !== "misuse" && html("span", "dim", " (From a sample.)"),
      " ", link && html("button", { class: "link", click }, link[0]));
  }));
}
