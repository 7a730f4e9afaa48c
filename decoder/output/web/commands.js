// The command lines that print what the page shows.
import { fill, html } from "web/dom.js";
import { shellQuote } from "web/format.js";

/** @import { Page } from "web/page.js" */

/** @typedef {{ label?: string, words: string[] }} Command */

/**
 * The flags that give a command this range.
 * @param {Page} page
 */
export function rangeFlags(page) {
  const { slices } = page.profile;
  const { from, to } = page.range();
  return [
    ...(from > 0 ? ["--from", slices[from - 1].moment] : []),
    ...(to < slices.length ? ["--to", slices[to - 1].moment] : []),
  ];
}

/**
 * @param {Page} page
 * @param {string} name
 * @param {string[]} flags
 * @param {{ filters?: boolean, suppressions?: boolean, baseline?: string }} [takes]
 * @returns {Command}
 */
export function command({ about }, name, flags, { filters = true, suppressions = true, baseline } = {}) {
  const operands = about.operands.map((word, i) =>
    (i === about.operands.length - 1 && /^-./.test(word) ? `./${word}` : word));
  return {
    words: ["heapscribe", name, ...flags, ...(filters ? about.filters : []),
      ...(suppressions ? about.suppressions : []), ...about.naming, ...(baseline ? [baseline] : []), ...operands],
  };
}

/**
 * For a view of the heap by the chosen measure, range and process. A range's peak has older blocks
 * too, which --from leaves out, so that is asked for as what was live at its event.
 * @param {Page} page
 * @param {string[]} flags
 * @param {string} [search]
 * @param {boolean} [compares] With the baseline, if that is chosen.
 * @returns {Command[]}
 */
export function heapCommands(page, flags, search = page.store.state.search, compares = true) {
  const { by, part } = page.store.state;
  const { from, peakEvent } = page.range();
  const chosen = [...flags, ...(search ? ["--search", search] : []), ...(part ? ["--process", part] : [])];
  const baseline = compares && page.comparedBaseline();
  if (baseline) {
    const untreed = chosen.slice(flags[0] === "--tree" ? 2 : 0);
    return [command(page, "diff", ["--by", by, ...untreed], { baseline: baseline.path })];
  }
  const ofRange = command(page, "report",
    ["--by", from && by === "peak" ? "bytes" : by, ...chosen, ...rangeFlags(page)]);
  if (!from)
    return [ofRange];
  const ofPeak = command(page, "report", ["--by", "live", ...chosen, "--at", `event:${peakEvent}`],
    { suppressions: false });
  const both = [{ ...ofPeak, label: "the peak" }, { ...ofRange, label: "the rest" }];
  return by === "peak" ? both : both.reverse();
}

/**
 * @param {HTMLElement} element
 * @param {Command[]} commands
 */
export function showCommands(element, commands) {
  fill(element, commands.map(({ label, words }) => html("p", { "data-of": label },
    html("code", {}, words.map(shellQuote).join(" ")), label && html("span", "faint", `  # ${label}`))));
}
