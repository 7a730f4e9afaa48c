// The flame graph, with its controls.

import { heapCommands } from "web/commands.js";
import { fill, html } from "web/dom.js";
import { layOut, paint, Palette, ROW_HEIGHT } from "web/flame_picture.js";
import { FlameTree, ownWeights } from "web/flame_tree.js";
import { counted, percent } from "web/format.js";
import { METRICS } from "web/profile.js";
import { baselineChooser, chooser, figure, hideTooltip, legend, searchBox, showTooltip } from "web/widgets.js";

/** @import { Box } from "web/flame_picture.js" */
/** @import { Branch } from "web/flame_tree.js" */
/** @import { Page } from "web/page.js" */

const LONG_TRUNK = 8;
const MOST_PLACES = 4;

export class FlameView {
  /** @param {Page} page */
  constructor(page) {
    const { store } = page;
    this.page = page;
    this.palette = new Palette(page.stacks);
    /** @type {{ key: string, tree: FlameTree } | null} */
    this.built = null;
    /** @type {Box[][]} */
    this.rows = [];
    /** @type {Box | undefined} */
    this.current = undefined;

    this.status = html("p", "status");
    this.key = html("span");
    this.note = html("p", "dim");
    this.outline = html("div", { class: "outline", hidden: true });
    this.canvas = html("canvas", {
      tabindex: 0,
      role: "application",
      "aria-label": "Flame graph. Arrow keys move, Enter zooms in, Escape zooms out.",
      pointermove: (event) => this.point(this.boxAt(event), event),
      pointerleave: () => this.point(undefined),
      blur: () => this.point(undefined),
      click: (event) => this.zoomTo(this.boxAt(event)?.branch),
      keydown: (event) => this.press(event),
    });
    this.picture = html("div", "picture", this.canvas, this.outline);
    this.element = html("section", "flame",
      html("div", "toolbar",
        chooser(store, "by", "Measure", page.metricChoices()),
        chooser(store, "inverted", "Direction", [[false, "Top down"], [true, "Inverted"]], { zoom: "" }),
        baselineChooser(page),
        searchBox(store)),
      html("div", "caption", this.status, this.key),
      this.picture,
      this.note);
  }

  tree() {
    const { page } = this;
    const { by, inverted, from, to, compare } = page.store.state;
    const key = [by, inverted, from, to, compare].join();
    if (this.built?.key !== key)
      this.built = { key, tree: new FlameTree(page.stacks, ownWeights(page, by), inverted) };
    return this.built.tree;
  }

  render() {
    const { page, palette } = this;
    const tree = this.tree();
    const zoomed = tree.find(page.store.state.zoom);
    const matches = page.stacks.search(page.store.state.search);
    const compares = page.comparedBaseline() !== null;

    const { rows, isCut } = layOut(tree, zoomed, this.picture.clientWidth);
    const hidden = zoomed.lineage().length - 1 - rows.findIndex(([{ branch }]) => branch === zoomed);
    this.rows = rows;
    this.point(undefined);
    paint(this.canvas, rows, (branch) => {
      if (matches) return matches.functions[branch.id] ? "var(--match)" : palette.grey;
      return compares ? palette.byChange(branch) : palette.byModule(branch);
    }, (branch) => this.nameOf(branch) + (branch.parent || !hidden ? "" : `, then ${counted(hidden, "frame")}`));

    fill(this.status, this.describeView(zoomed), this.skipButton(zoomed), matches && this.describeMatches(matches));
    fill(this.key, !matches && legend(palette.legend(compares)));
    fill(this.note,
      !tree.root.width ? "There is nothing to show by this measure."
        : "Click a function to zoom in, or one above it to zoom out. " +
          "A grey strip stands for functions too narrow to draw.",
      isCut && " The stacks go deeper than this.",
      compares && " A stack is as wide as it is in whichever run has more of it.",
      page.baseline && !page.range().isWhole && " Only whole runs are compared with the baseline.");
  }

  commands() {
    return heapCommands(this.page, ["--tree", this.page.store.state.inverted ? "bottom-up" : "top-down"]);
  }

  /**
   * The places that a box merges, the heaviest first.
   * @param {Branch} branch
   */
  placesOf(branch) {
    const places = this.tree().placesOf(branch);
    return [
      ...places.slice(0, MOST_PLACES).map(({ frame, width }) => html("p", "dim where",
        frame.path, frame.inlined && " (inlined)", places.length > 1 && `: ${percent(width, branch.width)}`)),
      places.length > MOST_PLACES && html("p", "dim", `and ${counted(places.length - MOST_PLACES, "more line")}`),
    ];
  }

  /** @param {Branch} branch */
  nameOf(branch) {
    return branch.parent ? this.page.stacks.functionName(branch.id) : "all";
  }

  /** @param {Branch} branch */
  amountOf({ value, before }) {
    const { page } = this;
    const { by } = page.store.state;
    return [
      html("b", {}, figure(value, page.format(by, value))),
      ` ${METRICS[by].phrase}`,
      page.comparedBaseline() && html("span", value > before ? "more" : value < before ? "less" : "",
        " (", figure(value - before, page.formatChange(by, value - before)), ")"),
    ];
  }

  /** @param {Branch} zoomed */
  describeView(zoomed) {
    return html("span", "shown", this.amountOf(zoomed), zoomed.parent && [
      `, ${percent(zoomed.value, this.tree().root.value)} of all, in `,
      html("b", {}, this.nameOf(zoomed)),
      " ",
      html("button", { class: "link", click: () => this.zoomTo(this.tree().root) }, "Reset zoom"), " · ",
        html("button", { class: "link", "data-function": this.nameOf(zoomed) }, "Callers and lines"),
    ]);
  }

  /**
   * A long trunk can push all that is of interest off the screen.
   * @param {Branch} zoomed
   */
  skipButton(zoomed) {
    const fork = this.tree().firstFork(zoomed);
    const frames = fork.lineage().length - zoomed.lineage().length;
    return frames >= LONG_TRUNK &&
      html("button", { class: "link skip", click: () => this.zoomTo(fork) }, `Skip ${frames} common frames`);
  }

  /** @param {Matches} matches */
  describeMatches(matches) {
    const { own, root } = this.tree();
    const matched = own.value.reduce((sum, value, node) => sum + value * matches.stacks[node], 0);
    return html("span", "matched", "Matching stacks: ",
      html("b", {}, figure(matched, this.page.format(this.page.store.state.by, matched))),
      `, ${percent(matched, root.value)} of all`);
  }

  /** @param {MouseEvent} event */
  boxAt({ offsetX, offsetY }) {
    return this.rows[Math.floor(offsetY / ROW_HEIGHT)]
      ?.find(({ x, width }) => offsetX >= x && offsetX < x + width);
  }

  /**
   * Outlines and describes a box.
   * @param {Box | undefined} box
   * @param {MouseEvent} [pointer]
   */
  point(box, pointer) {
    this.current = box;
    this.outline.hidden = !box;
    if (!box) return hideTooltip();

    this.outline.style.cssText = `left: ${Math.round(box.x)}px; top: ${box.row * ROW_HEIGHT}px; ` +
      `width: ${Math.round(box.width) - 1}px; height: ${ROW_HEIGHT - 1}px`;
    if (!pointer) this.outline.scrollIntoView({ block: "nearest" });
    const { left, bottom } = this.outline.getBoundingClientRect();
    const { branch } = box;
    const frame = branch.parent && this.tree().placesOf(branch)[0].frame;

    showTooltip(pointer ?? { clientX: left, clientY: bottom },
      html("p", "name", this.nameOf(branch)),
      html("p", {}, this.amountOf(branch), `, ${percent(branch.value, this.tree().root.value)} of all`),
      frame && frame.fullName !== frame.name && html("p", "dim signature", frame.fullName),
      frame && this.placesOf(branch));
  }

  /** @param {Branch | undefined} branch */
  zoomTo(branch) {
    if (!branch) return;
    this.page.store.update({ zoom: this.tree().pathOf(branch) });
    this.status.scrollIntoView({ block: "nearest" });
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    const box = this.current ?? this.rows.flat().find(({ isAbove }) => !isAbove);
    if (!box) return;
    const row = this.rows[box.row];
    const middle = box.x + box.width / 2;
    /** @type {Record<string, () => Box | undefined>} */
    const moves = {
      ArrowLeft: () => row[row.indexOf(box) - 1],
      ArrowRight: () => row[row.indexOf(box) + 1],
      ArrowUp: () => this.rows[box.row - 1]?.find(({ x, width }) => x <= middle && middle < x + width),
      ArrowDown: () => this.rows[box.row + 1]?.find(({ x }) => x >= box.x && x < box.x + box.width),
    };

    if (event.key in moves) this.point(moves[event.key]() ?? box);
    else if (event.key === "Enter") this.zoomTo(box.branch);
    else if (event.key === "Escape") this.zoomTo(this.tree().root);
    else return;
    event.preventDefault();
  }
}
