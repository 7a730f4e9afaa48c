// What a snapshot shows: the blocks that are lost, and what keeps the others alive.

import { command } from "web/commands.js";
import { html } from "web/dom.js";
import { basename, count, counted, duration, percent, size } from "web/format.js";
import { sum } from "web/profile.js";
import { frameLabel, rowStacks, stackList } from "web/stack_view.js";
import { bar, card, disclosure, figure } from "web/widgets.js";

/** @import { Child } from "web/dom.js" */
/** @import { Page } from "web/page.js" */

const OPEN_SITES = 15;

const MEANINGS = /** @type {Record<string, string>} */ ({
  definitely_lost: "No pointer leads to these blocks.",
  indirectly_lost: "Only lost blocks point to these.",
  possibly_lost: "Every way to these has a pointer into the middle of a block.",
  unjoined_threads: "Each keeps its stack. A block here is a thread.",
  lost_mappings: "No pointer leads into these. A block here is a mapping.",
  reachable: "The program could still use these, so they are no leak.",
});

/**
 * The cells of one line of a tree.
 * @param {Child} label
 * @param {Weight} weight
 * @param {number} wholeBytes
 */
function line(label, { bytes, blocks }, wholeBytes) {
  return [
    html("span", "label", label),
    html("span", { title: percent(bytes, wholeBytes) }, bar(bytes / (wholeBytes || 1))),
    html("span", "number", figure(bytes, size(bytes))),
    html("span", "number dim", counted(blocks, "block")),
  ];
}

/** A view of the one snapshot, which no range changes. */
class SnapshotView {
  /**
   * @param {Page} page
   * @param {string} explanation
   */
  constructor(page, explanation) {
    this.page = page;
    this.stacks = page.stacks;
    /** A run has one for each process, and so only their leaks. */
    this.snapshot = page.payload.read("snapshot");
    this.element = html("section", "tree", html("p", "status", html("b", {}, this.snapshot
      ? `Snapshot “${this.snapshot.name}”, at ${duration(this.snapshot.time_us)}. `
      : "The last snapshot of each process. "), explanation),
      page.report.caveats.filter(({ kind }) => ["partial_snapshot", "blind_spot", "left_out"].includes(kind))
        .map(({ text }) => html("p", "caution", text)));
  }

  momentUs() {
    return this.snapshot?.time_us;
  }

  render() {}
}

export class LeaksView extends SnapshotView {
  /** @param {Page} page */
  constructor(page) {
    super(page, "A lost block is counted with all that hangs from it.");
    const { kinds, suppressed } = page.payload.read("leaks");
    const [definite, indirect] = kinds;

    this.element.append(
      html("dl", "totals", kinds.map(({ key, label, total }) => html("div", { "data-kind": key },
        html("dt", {}, label),
        html("dd", total.blocks && key === definite.key ? "total more" : "total",
          figure(total.bytes, size(total.bytes))),
        html("dd", "dim", `in ${counted(total.blocks, "block")}`)))),
      suppressed.blocks > 0 ? html("p", "dim", `A further ${size(suppressed.bytes)} is suppressed.`) : "",
      ...kinds.filter((kind) => kind !== indirect && kind.sites.length).map((kind) =>
        this.kindCard(kind, kind.total.bytes + (kind === definite ? indirect.total.bytes : 0))));
  }

  commands() {
    return [command(this.page, "leaks", ["--reachable", "--group-by", this.page.about.grouping])];
  }

  /**
   * @param {LeaksData["kinds"][number]} kind
   * @param {number} wholeBytes
   */
  kindCard({ key, label, sites, site_count }, wholeBytes) {
    const lines = (/** @type {LeakSite[]} */ some) => some.map((site) => this.siteLine(site, wholeBytes));
    const rest = sites.slice(OPEN_SITES);
    const more = counted(site_count - OPEN_SITES, `more ${this.page.about.grouping}`);
    return card(label,
      html("p", "dim", MEANINGS[key]),
      lines(sites.slice(0, OPEN_SITES)),
      rest.length > 0 && disclosure([html("span", "label dim", more)], () => [
        ...lines(rest),
        site_count > sites.length &&
          html("p", "dim", `heapscribe leaks --json lists the other ${count(site_count - sites.length)}.`),
      ]));
  }

  /**
   * @param {LeakSite} site
   * @param {number} wholeBytes
   * @returns {HTMLElement}
   */
  siteLine(site, wholeBytes) {
    const { own, held = { bytes: 0, blocks: 0 }, parts = [] } = site;
    const weight = { bytes: own.bytes + held.bytes, blocks: own.blocks + held.blocks };
    return disclosure(line(frameLabel(site), weight, wholeBytes), () => [
      ...rowStacks(this.stacks, site),
      held.blocks > 0 && html("p", "dim", `${size(own.bytes)} of its own, and ${size(held.bytes)} that hangs from it:`),
      ...parts.map((part) => this.siteLine(part, wholeBytes)),
    ]);
  }
}

export class RetainersView extends SnapshotView {
  /** @param {Page} page */
  constructor(page) {
    super(page, "Each line has what would be lost without it. Blocks go by the call that allocated them.");
    const { roots, reached } = this.snapshot;
    this.element.append(...this.lines(roots.toSorted((a, b) => b.retained.bytes - a.retained.bytes), reached, 0));
  }

  commands() {
    return [command(this.page, "retainers", [], { filters: false, suppressions: false })];
  }

  /**
   * @param {Retainer[]} retainers
   * @param {Weight} whole Theirs, and that of those which were too small to be embedded.
   * @param {number} depth
   * @returns {HTMLElement[]}
   */
  lines(retainers, whole, depth) {
    const rest = {
      bytes: whole.bytes - sum(retainers.map(({ retained }) => retained.bytes)),
      blocks: whole.blocks - sum(retainers.map(({ retained }) => retained.blocks)),
    };
    const lines = retainers.map((retainer, i) => this.retainerLine(retainer, depth, i === 0 && depth < 3));
    return !rest.blocks ? lines
      : [...lines, html("p", "rest dim", line("smaller ones", rest, this.snapshot.reached.bytes))];
  }

  /**
   * @param {Retainer} retainer
   * @param {number} depth
   * @param {boolean} isOpen
   */
  retainerLine({ node, name = "", path, line: number, own, stack_bytes, retained, children }, depth, isOpen) {
    const place = basename(path ?? "") + (number ? `:${number}` : "");
    const label = frameLabel(node ? this.stacks.describe(node) : { name, place, path: path ?? "" }, !!node);
    const below = { bytes: retained.bytes - own.bytes, blocks: retained.blocks - own.blocks };

    const details = disclosure(line(label, retained, this.snapshot.reached.bytes), () => [
      !!node && disclosure(line(html("span", "dim", "its own blocks"), own, this.snapshot.reached.bytes),
        () => [
          stack_bytes < own.bytes && html("p", "dim", `${percent(stack_bytes, own.bytes)} by`),
          stackList(this.stacks, node),
        ]),
      ...this.lines(children, below, isOpen ? depth + 1 : Infinity),
    ]);
    details.open = isOpen;
    return details;
  }
}
