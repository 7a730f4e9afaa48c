// What a snapshot shows: the blocks that are lost, and what keeps the others alive.

import { html } from "web/dom.js";
import { basename, count, counted, duration, percent, size } from "web/format.js";
import { sum } from "web/profile.js";
import { frameLabel, stackLabel, stackList } from "web/stack_view.js";
import { bar, card, disclosure, figure } from "web/widgets.js";

/** @import { Child } from "web/dom.js" */
/** @import { Page } from "web/page.js" */

const OPEN_SITES = 15;

const MEANINGS = /** @type {Record<string, string>} */ ({
  definitely_lost: "No pointer leads to these blocks.",
  indirectly_lost: "Only lost blocks point to these.",
  possibly_lost: "Every way to these has a pointer into the middle of a block.",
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
    this.stacks = page.stacks;
    this.snapshot = page.payload.read("snapshot");
    const { name, time_us, running_threads, blind_spot } = this.snapshot;
    this.element = html("section", "tree",
      html("p", "status", html("b", {}, `Snapshot “${name}”, at ${duration(time_us)}. `), explanation),
      running_threads > 0 && html("p", "caution",
        `${counted(running_threads, "thread")} did not stop, so a block in use may be shown as lost.`),
      blind_spot !== null && html("p", "caution", blind_spot));
  }

  momentUs() {
    return this.snapshot.time_us;
  }

  render() {}
}

export class LeaksView extends SnapshotView {
  /** @param {Page} page */
  constructor(page) {
    super(page, "A lost block is counted with all that hangs from it.");
    const { kinds, suppressed } = this.snapshot;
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

  /**
   * @param {SnapshotData["kinds"][number]} kind
   * @param {number} wholeBytes
   */
  kindCard({ key, label, sites, site_count }, wholeBytes) {
    const lines = (/** @type {LeakSite[]} */ some) => some.map((site) => this.siteLine(site, wholeBytes));
    const rest = sites.slice(OPEN_SITES);
    return card(label,
      html("p", "dim", MEANINGS[key]),
      lines(sites.slice(0, OPEN_SITES)),
      rest.length > 0 && disclosure([html("span", "label dim", counted(site_count - OPEN_SITES, "more stack"))], () => [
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
  siteLine({ node, own, held = { bytes: 0, blocks: 0 }, parts = [] }, wholeBytes) {
    const weight = { bytes: own.bytes + held.bytes, blocks: own.blocks + held.blocks };
    return disclosure(line(stackLabel(this.stacks, node), weight, wholeBytes), () => [
      stackList(this.stacks, node),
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
  retainerLine({ node, name = "", path, line: number, own, retained, children }, depth, isOpen) {
    const place = basename(path ?? "") + (number ? `:${number}` : "");
    const label = frameLabel(node ? this.stacks.describe(node) : { name, place, path: path ?? "" });
    const below = { bytes: retained.bytes - own.bytes, blocks: retained.blocks - own.blocks };

    const details = disclosure(line(label, retained, this.snapshot.reached.bytes), () => [
      !!node && disclosure(line(html("span", "dim", "its own blocks"), own, this.snapshot.reached.bytes),
        () => stackList(this.stacks, node)),
      ...this.lines(children, below, isOpen ? depth + 1 : Infinity),
    ]);
    details.open = isOpen;
    return details;
  }
}
