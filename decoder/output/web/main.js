// Puts the page together.

import { showCommands } from "web/commands.js";
import { fill, html, set } from "web/dom.js";
import { findings } from "web/findings.js";
import { FlameView } from "web/flame.js";
import { count, counted } from "web/format.js";
import { FunctionView } from "web/function.js";
import { BesideView, GrowthView } from "web/growth.js";
import { MapView } from "web/map.js";
import { header, totals } from "web/overview.js";
import { Page } from "web/page.js";
import { decodePayload } from "web/payload.js";
import { ProcessesView } from "web/processes.js";
import { SitesView } from "web/sites.js";
import { LeaksView, RetainersView } from "web/snapshot.js";
import { SummaryView } from "web/summary.js";
import { Timeline } from "web/timeline.js";
import { hideTooltip } from "web/widgets.js";

/** @import { Command } from "web/commands.js" */

/** @typedef {{ element: HTMLElement, render(): void, commands(): Command[], momentUs?(): number }} View */

/** @type {{ name: string, label: string, section: string, View: new (page: Page) => View }[]} */
const VIEWS = [
  { name: "flame", label: "Flame graph", section: "profile", View: FlameView },
  { name: "sites", label: "Sites", section: "profile", View: SitesView },
  { name: "function", label: "Function", section: "profile", View: FunctionView },
  { name: "processes", label: "Processes", section: "processes", View: ProcessesView },
  { name: "growth", label: "Growth", section: "growth", View: GrowthView },
  { name: "map", label: "Heap map", section: "map", View: MapView },
  { name: "leaks", label: "Leaks", section: "leaks", View: LeaksView },
  { name: "retainers", label: "Retainers", section: "snapshot", View: RetainersView },
  { name: "beside", label: "Beside the heap", section: "beside", View: BesideView },
  { name: "summary", label: "Summary", section: "report", View: SummaryView },
];

/**
 * @param {Page} page
 * @param {typeof VIEWS} views
 */
function tabs({ store }, views) {
  const buttons = views.map(({ name, label }, i) => html("button", {
    title: `Key: ${i + 1}`,
    click: () => store.update({ view: name }),
  }, label));
  store.watch(({ view }) => buttons.forEach((button, i) =>
    set(button, { "aria-current": views[i].name === view ? "page" : undefined })));
  return html("nav", { "aria-label": "Views" }, buttons);
}

/** @param {Page} page */
function foldingNote({ profile, baseline }) {
  const { stack_count, folded_stack_count } = profile.data.sites;
  return html("footer", "dim",
    `The run has ${counted(stack_count, "stack")}`,
    !folded_stack_count ? ", and none was folded away."
      : `. The ${count(folded_stack_count)} smallest keep only their allocating line, under ` +
        "“(small stacks, folded)”, and still count in every total. A search does not find their callers.",
    !!baseline?.folded_stack_count && ` Of those that only the baseline has, ${
      count(baseline.folded_stack_count)} were folded.`);
}

/**
 * Shows the chosen view in `main`. Each is made when it is first wanted.
 * @param {Page} page
 * @param {HTMLElement} main
 * @param {Timeline} timeline
 * @param {HTMLElement} commands
 */
function showViews(page, main, timeline, commands) {
  /** @type {Map<string, View>} */
  const made = new Map();
  page.store.watch((state) => {
    for (const { name, View } of VIEWS)
      if (name === state.view && !made.has(name)) made.set(name, new View(page));
    const view = made.get(state.view);
    if (main.firstChild !== view?.element) {
      hideTooltip();
      fill(main, view?.element);
    }
    timeline.render(view?.momentUs?.());
    view?.render();
    showCommands(commands, view?.commands() ?? []);
  });
}

/** @param {Page} page */
function listenForKeys({ store, views }) {
  addEventListener("keydown", (event) => {
    const isTyping = event.target instanceof HTMLInputElement && event.target.type === "search";
    if (isTyping || event.ctrlKey || event.metaKey || event.altKey) return;

    const search = document.querySelector("main input[type=search]");
    if (event.key === "/" && search instanceof HTMLInputElement) search.focus();
    else if (views[Number(event.key) - 1]) store.update({ view: views[Number(event.key) - 1] });
    else return;
    event.preventDefault();
  });
}

/** @param {Page} page */
function followTheme({ store }) {
  const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
  systemIsDark.addEventListener("change", () => store.notify());
  store.watch(({ theme }) => document.documentElement.classList
    .toggle("dark", theme === "dark" || (theme === "auto" && systemIsDark.matches)));
}

async function start() {
  const payload = await decodePayload(document.getElementById("data")?.textContent ?? "");
  const views = VIEWS.filter(({ section }) => payload.has(section));
  const page = new Page(payload, views.map(({ name }) => name));
  const timeline = new Timeline(page);
  const main = html("main");
  const commands = html("div", { class: "commands", "aria-label": "The command that prints this" });

  followTheme(page);
  fill(document.body, header(page), findings(page), totals(page), timeline.element, tabs(page, views),
    commands, main, foldingNote(page));
  showViews(page, main, timeline, commands);
  main.addEventListener("click", ({ target }) => {
    if (target instanceof HTMLElement && target.dataset.function)
      page.store.update({ view: "function", function: target.dataset.function });
  });
  listenForKeys(page);
  addEventListener("resize", () => page.store.notify());
}

start().catch((error) => {
  fill(document.body, html("p", "caution",
    `This page cannot be shown: ${error}. If the file is damaged, make it again with heapscribe html.`));
  throw error;
});
