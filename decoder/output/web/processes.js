// The processes of a run: a tree of programs, each of which opens to its processes.
import { command } from "web/commands.js";
import { html } from "web/dom.js";
import { basename, count, counted, duration, percent, shellQuote, size } from "web/format.js";
import { disclosure, figure } from "web/widgets.js";

/** @import { Child } from "web/dom.js" */
/** @import { Page } from "web/page.js" */

const MOST_LISTED = 1000;

export class ProcessesView {
  /** @param {Page} page */
  constructor(page) {
    const { programs = [], processes = [] } = page.report;
    /** @type {ProcessData[][]} */
    const members = programs.map(() => []);
    for (const process of processes)
      members[process.program].push(process);

    this.page = page;
    this.element = html("section", "tree processes",
      html("p", "status dim", "Choose a program or a process to see only its blocks in the other views."),
      html("p", "rest dim", ["", "When it ran", "At the peak", "Own peak", "Allocations"]
        .map((text, i) => html("span", i > 1 ? "number" : "", text))),
      programs.map((program, i) => disclosure(
        this.line(program.name, program.depth, program, members[i], () => this.chooseProgram(members[i][0])),
        () => this.list(members[i], program.depth + 1))));
  }

  /** @param {ProcessData[]} processes */
  lifetimes(processes) {
    const endUs = Math.max(1, this.page.report.duration_us);
    return html("span", "lifetimes", processes.slice(0, MOST_LISTED).map(({ start_us, duration_us }) =>
      html("i", { style: `left: ${(100 * start_us) / endUs}%; width: ${(100 * duration_us) / endUs}%` })));
  }

  /**
   * @param {string} name
   * @param {number} depth
   * @param {ProcessFigures} figures
   * @param {ProcessData[]} processes
   * @param {() => void} click
   * @returns {Child[]}
   */
  line(name, depth, { peak_bytes, own_peak_bytes, allocations }, processes, click) {
    const share = percent(peak_bytes, this.page.report.totals.peak_bytes);
    return [
      html("span", { class: "label", title: name, style: `padding-left: ${Math.min(depth, 10) * 14}px` },
        html("button", { class: "link", click }, name)),
      this.lifetimes(processes),
      html("span", "number", figure(peak_bytes, size(peak_bytes)), html("small", "dim", ` ${share}`)),
      html("span", "number", figure(own_peak_bytes, size(own_peak_bytes))),
      html("span", "number dim", count(allocations)),
    ];
  }

  /**
   * @param {ProcessData[]} processes
   * @param {number} depth
   */
  list(processes, depth) {
    const sorted = processes.toSorted((a, b) => b.own_peak_bytes - a.own_peak_bytes);
    return [
      ...sorted.slice(0, MOST_LISTED).map((process) => html("p", "rest", this.line(
        `${process.pid} ${process.command.map(shellQuote).join(" ")}, ${duration(process.duration_us)}`,
        depth, process, [process], () => this.chooseProcess(process)))),
      sorted.length > MOST_LISTED && html("p", "dim", `and ${counted(sorted.length - MOST_LISTED, "lighter one")}`),
    ];
  }

  /** @param {ProcessData} process */
  chooseProgram({ executable }) {
    this.page.store.update({ part: executable, view: "flame", from: 0, to: -1 });
  }

  /**
   * One that the page does not tell apart is shown as its program, while it ran.
   * @param {ProcessData} process
   */
  chooseProcess({ trace, executable, start_us, duration_us, peak_bytes }) {
    const { page } = this;
    const { slices } = page.profile;
    const isApart = page.partsOf(basename(trace)) !== null;
    const range = isApart && peak_bytes ? { from: 0, to: -1 } : {
      from: slices.findLastIndex(({ end_us }) => end_us < start_us) + 1,
      to: slices.findIndex(({ end_us }) => end_us >= start_us + duration_us) + 1,
    };
    page.store.update({ part: isApart ? basename(trace) : executable, view: "flame", ...range });
  }

  commands() {
    return [command(this.page, "report", ["--top", "0"])];
  }

  render() {}
}
