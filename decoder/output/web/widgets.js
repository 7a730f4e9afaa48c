// The controls and small parts that several views share.

import { fill, html, set } from "web/dom.js";
import { count } from "web/format.js";

/** @import { Child } from "web/dom.js" */
/** @import { Page } from "web/page.js" */
/** @import { Store } from "web/state.js" */

/**
 * A row of buttons that choose one value of the state.
 * @template {keyof State} Key
 * @param {Store} store
 * @param {Key} key
 * @param {string} label
 * @param {[State[Key], string][]} choices Each value, with its text.
 * @param {Partial<State>} [resets] What a choice makes meaningless.
 */
export function chooser(store, key, label, choices, resets = {}) {
  const buttons = choices.map(([value, text]) =>
    html("button", { click: () => store.update({ ...resets, [key]: value }) }, text));
  store.watch((state) => {
    buttons.forEach((button, i) => set(button, { "aria-pressed": state[key] === choices[i][0] }));
  });
  return html("div", { class: "chooser", role: "group", "aria-label": label }, buttons);
}

/** @param {Page} page */
export function baselineChooser({ baseline, store }) {
  return baseline && chooser(store, "compare", "Baseline", [[true, "Difference"], [false, "This run"]]);
}

/** @param {Store} store */
export function searchBox(store) {
  const input = html("input", {
    type: "search",
    placeholder: "Search functions and files  /",
    "aria-label": "Search",
    spellcheck: "false",
    input: () => store.update({ search: input.value }, { replace: true }),
  });
  store.watch((state) => {
    if (input.value !== state.search) input.value = state.search;
  });
  return input;
}

/**
 * A rounded figure that keeps its exact value, for hovering and for scripts.
 * @param {number} value
 * @param {string} text
 */
export function figure(value, text) {
  return html("data", { value, title: count(value) }, text);
}

/** @param {number} share From 0 to 1. */
export function bar(share) {
  return html("span", "bar", html("span", { style: `width: ${Math.min(100, 100 * share)}%` }));
}

/** @param {[string, string][]} entries Each colour, with its meaning. */
export function legend(entries) {
  return html("span", "legend", entries.map(([colour, text]) =>
    html("span", {}, swatch(colour), text)));
}

/** @param {string} colour */
export function swatch(colour) {
  return html("i", { class: "swatch", style: `background: ${colour}` });
}

/**
 * @param {string[]} headings One that starts with ">" heads a column of numbers.
 * @param {(Child | Child[])[][]} rows
 */
export function table(headings, rows) {
  const classes = headings.map((heading) => (heading.startsWith(">") ? "number" : ""));
  return html("table", {},
    html("thead", {}, html("tr", {},
      headings.map((heading, i) => html("th", classes[i], heading.replace(">", ""))))),
    html("tbody", {}, rows.map((row) =>
      html("tr", {}, row.map((cell, i) => html("td", classes[i], cell))))));
}

/**
 * A line that opens to show more, which is made only then.
 * @param {Child[]} summary
 * @param {() => Child | Child[]} makeBody
 */
export function disclosure(summary, makeBody) {
  const body = html("div");
  const details = html("details", {
    toggle: () => fill(body, details.open && makeBody()),
  }, html("summary", {}, summary), body);
  return details;
}

const tip = html("div", { class: "tooltip", role: "tooltip", hidden: true });

/**
 * @param {{ clientX: number, clientY: number }} at
 * @param {(Child | Child[])[]} children
 */
export function showTooltip(at, ...children) {
  if (!tip.isConnected) document.body.append(tip);
  fill(tip, ...children).hidden = false;

  const gap = 14;
  const left = Math.min(at.clientX + gap, innerWidth - tip.offsetWidth - 2 * gap);
  const fitsBelow = at.clientY + gap + tip.offsetHeight < innerHeight;
  const top = fitsBelow ? at.clientY + gap : at.clientY - gap - tip.offsetHeight;
  tip.style.translate = `${Math.max(0, Math.round(left))}px ${Math.max(0, Math.round(top))}px`;
}

export function hideTooltip() {
  tip.hidden = true;
}

/**
 * @param {string} title
 * @param {(Child | Child[])[]} children
 */
export function card(title, ...children) {
  return html("section", "card", html("h2", {}, title), ...children);
}
