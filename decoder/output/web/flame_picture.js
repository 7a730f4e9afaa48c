// The flame graph's boxes: where they lie, and how they are painted.

import { prepareCanvas, themeValue } from "web/dom.js";
import { basename } from "web/format.js";

/** @import { Branch, FlameTree } from "web/flame_tree.js" */
/** @import { Stacks } from "web/stacks.js" */

/**
 * @typedef {object} Box
 * @property {Branch} branch
 * @property {number} x
 * @property {number} width
 * @property {number} row
 * @property {boolean} isAbove The zoomed branch.
 * @property {{ x: number, width: number }} [stub] Stands for its parts that are too narrow to draw.
 */

export const ROW_HEIGHT = 20;
const LEAST_WIDTH = 3;
const STUB_HEIGHT = 4;
const MOST_ROWS = 300;
const MOST_ROWS_ABOVE = 5;
const MODULE_HUES = [212, 32, 158, 268, 348, 78];

/**
 * `zoomed` takes the whole width, below the root and the last few branches that lead to it.
 * @param {FlameTree} tree
 * @param {Branch} zoomed
 * @param {number} width
 * @returns {{ rows: Box[][], isCut: boolean }} `isCut`: there are further rows.
 */
export function layOut(tree, zoomed, width) {
  const lineage = zoomed.lineage();
  /** @type {Box[][]} */
  const rows = lineage
    .filter((_, i) => i === 0 || i >= lineage.length - MOST_ROWS_ABOVE)
    .map((branch, row) => [{ branch, x: 0, width, row, isAbove: branch !== zoomed }]);
  const scale = width / zoomed.width;

  for (let row = rows.length; row < MOST_ROWS; row++) {
    /** @type {Box[]} */
    const boxes = [];
    for (const above of rows[row - 1]) {
      let { x } = above;
      for (const branch of tree.partsOf(above.branch)) {
        if (branch.width * scale >= LEAST_WIDTH)
          boxes.push({ branch, x, width: branch.width * scale, row, isAbove: false });
        else (above.stub ??= { x, width: 0 }).width += branch.width * scale;
        x += branch.width * scale;
      }
    }
    if (!boxes.length) return { rows, isCut: false };
    rows.push(boxes);
  }
  return { rows, isCut: true };
}

/**
 * @param {number} hue
 * @param {number} [strength] From 0, which is grey, to 1.
 * @param {number} [shift] Of the lightness, in percent.
 */
function tone(hue, strength = 1, shift = 0) {
  return `hsl(${hue} calc(var(--box-saturation) * ${strength}) calc(var(--box-lightness) + ${shift}%))`;
}

/** Colours as CSS values. They say which module a function is in, or how it has changed. */
export class Palette {
  /** @param {Stacks} stacks */
  constructor(stacks) {
    this.stacks = stacks;
    const { strings, symbols, frames } = stacks.data;
    const uses = new Float64Array(strings.length);
    for (let node = 1; node < stacks.count; node++)
      uses[symbols.module[frames.symbol[stacks.frame[node]]]]++;
    /** Those with the most frames get a hue. */
    this.modules = [...new Set(symbols.module)]
      .filter((module) => strings[module])
      .sort((a, b) => uses[b] - uses[a])
      .slice(0, MODULE_HUES.length)
      .map((module) => strings[module]);
    this.grey = tone(215, 0.14, 0);
  }

  /** @param {Branch} branch */
  byModule({ id, nodes }) {
    const rank = id < 0 ? -1 : this.modules.indexOf(this.stacks.moduleOf(nodes[0]));
    // Neighbours differ a little, and a function looks the same wherever it is.
    return rank < 0 ? this.grey : tone(MODULE_HUES[rank], 1, ((id * 7) % 5) * 1.5 - 3);
  }

  /** @param {Pick<Branch, "value" | "before" | "width">} branch */
  byChange({ value, before, width }) {
    const share = Math.ceil(10 * Math.sqrt(Math.abs(value - before) / width) - 0.5) / 10;
    return share > 0 ? tone(value > before ? 8 : 205, 0.2 + 1.2 * share, 0) : this.grey;
  }

  /**
   * @param {boolean} compares
   * @returns {[string, string][]}
   */
  legend(compares) {
    if (!compares) return this.modules.map((path, i) => [tone(MODULE_HUES[i]), basename(path)]);
    return [
      [this.byChange({ value: 1, before: 0, width: 1 }), "more than the baseline"],
      [this.grey, "the same"],
      [this.byChange({ value: 0, before: 1, width: 1 }), "less"],
    ];
  }
}

/**
 * A canvas knows no custom properties, so an element works each colour out.
 * @param {HTMLElement} element
 */
function colourResolver(element) {
  /** @type {Map<string, string>} */
  const known = new Map();
  return (/** @type {string} */ colour) => {
    if (!known.has(colour)) {
      element.style.color = colour;
      known.set(colour, getComputedStyle(element).color);
    }
    return known.get(colour) ?? colour;
  };
}

/**
 * Drops a name's scopes, and then its end, until it fits.
 * @param {CanvasRenderingContext2D} context
 * @param {string} text
 * @param {number} room
 */
function fitted(context, text, room) {
  const fits = () => context.measureText(text).width <= room;
  while (!fits() && /^\w+::./.test(text)) text = text.slice(text.indexOf("::") + 2);
  if (fits()) return text;

  const whole = text;
  let length = Math.floor((whole.length * room) / context.measureText(whole).width);
  do text = `${whole.slice(0, --length)}…`;
  while (length > 2 && !fits());
  return length > 2 ? text : "";
}

/**
 * @param {HTMLCanvasElement} canvas
 * @param {Box[][]} rows
 * @param {(branch: Branch) => string} colourOf
 * @param {(branch: Branch) => string} labelOf
 */
export function paint(canvas, rows, colourOf, labelOf) {
  const context = prepareCanvas(canvas, rows[0][0].width, rows.length * ROW_HEIGHT + STUB_HEIGHT);
  const resolve = colourResolver(canvas);
  const ink = themeValue("text");

  for (const { branch, x, width, row, isAbove, stub } of rows.flat()) {
    context.globalAlpha = 0.6;
    context.fillStyle = resolve("var(--faint)");
    if (stub && stub.width > LEAST_WIDTH)
      context.fillRect(Math.round(stub.x), (row + 1) * ROW_HEIGHT, Math.floor(stub.width) - 1, STUB_HEIGHT);

    const left = Math.round(x);
    context.globalAlpha = isAbove ? 0.55 : 1;
    context.fillStyle = resolve(colourOf(branch));
    context.fillRect(left, row * ROW_HEIGHT, Math.round(x + width) - left - 1, ROW_HEIGHT - 1);
    if (width < 34) continue;
    context.fillStyle = resolve(ink);
    context.fillText(fitted(context, labelOf(branch), width - 9), left + 4, (row + 0.5) * ROW_HEIGHT);
  }
}
