// One frame of the heap map: where its pixels lie, and how they are painted.

import { prepareCanvas, themeValue } from "web/dom.js";

/** @import { Stacks } from "web/stacks.js" */

const WANTED_HEIGHT = 520;
const TONES = ["used", "used-1", "used-2", "used-3"];
const LABEL_HEIGHT = 22;
const BAND_GAP = 8;
const ABSENT = 2;

/** The custom properties that colour free bytes, by enum hs_free_kind, and what they mean. */
const FREE_KINDS = [
  { colour: "pinned", text: "free, pinned by live neighbours" },
  { colour: "unreturned", text: "free, not returned" },
  { colour: "absent", text: "not resident" },
];

/**
 * Where blocks were left out, resident bytes that look free cannot be said to be.
 * @param {MapFrameData} frame
 */
export function freeKinds({ knows_every_block }) {
  const unknown = { colour: "unreturned", text: "free, or not recorded" };
  return knows_every_block ? FREE_KINDS : [unknown, unknown, FREE_KINDS[2]];
}

/** @param {string} name Of a custom property that is written as #rrggbb. */
function channels(name) {
  return [1, 3, 5].map((at) => parseInt(themeValue(name).slice(at, at + 2), 16));
}

export class MapPicture {
  /**
   * @param {MapFrameData} frame
   * @param {number} room In CSS pixels.
   * @param {number} mostPixels Of any frame, so that all have the same grid.
   */
  constructor(frame, room, mostPixels) {
    const side = Math.max(3, Math.min(12, Math.sqrt((room * WANTED_HEIGHT) / mostPixels)));
    this.frame = frame;
    this.side = Math.floor(side * devicePixelRatio) / devicePixelRatio;
    this.columns = 8 * Math.max(1, Math.floor(room / this.side / 8));
    this.count = 0;
    this.height = 0;
    this.bands = frame.bands.map((band) => {
      const count = band.areas.reduce((sum, area) => sum + area.pixels, 0);
      const placed = { ...band, first: this.count, count, top: this.height + LABEL_HEIGHT };
      this.count += count;
      this.height = placed.top + Math.ceil(count / this.columns) * this.side + BAND_GAP;
      return placed;
    });

    this.values = new Uint8Array(this.count);
    this.kinds = new Uint8Array(this.count);
    this.owners = new Int32Array(this.count);

    const { runs } = frame;
    for (let run = 0, at = 0; run < runs.length.length; at += runs.length[run++]) {
      this.values.fill(runs.value[run], at, at + runs.length[run]);
      this.kinds.fill(runs.free_kind[run], at, at + runs.length[run]);
      this.owners.fill(runs.owner[run], at, at + runs.length[run]);
    }
  }

  /**
   * @param {number} x
   * @param {number} y
   * @returns {number} -1 where there is none.
   */
  pixelAt(x, y) {
    const band = this.bands.findLast(({ top }) => top <= y);
    if (!band) return -1;
    const index = Math.floor((y - band.top) / this.side) * this.columns + Math.floor(x / this.side);
    return index < band.count ? band.first + index : -1;
  }

  /** @param {number} pixel */
  locate(pixel) {
    const band = this.bands.findLast(({ first }) => first <= pixel) ?? this.bands[0];
    const index = pixel - band.first;
    let area = 0;
    let inArea = index;
    while (inArea >= band.areas[area].pixels) inArea -= band.areas[area++].pixels;
    return {
      x: (index % this.columns) * this.side,
      y: band.top + Math.floor(index / this.columns) * this.side,
      band,
      address: BigInt(band.areas[area].start) + BigInt(inArea) * BigInt(this.frame.pixel_bytes),
    };
  }

  /**
   * @param {MapPicture["bands"][number]} band
   * @param {(owner: number) => number[]} toneOf
   */
  bandImage({ first, count }, toneOf) {
    const image = new ImageData(this.columns, Math.ceil(count / this.columns));
    const free = freeKinds(this.frame).map(({ colour }) => channels(colour));

    for (let i = 0; i < count; i++) {
      const value = this.values[first + i];
      const full = toneOf(this.owners[first + i]);
      const empty = free[this.kinds[first + i]];
      // The least block must show: those that pin pages are often tiny.
      const share = value === 255 ? 0 : !value && this.kinds[first + i] === ABSENT ? 0.15
        : 0.3 + 0.7 * (1 - value / 255);
      for (let c = 0; c < 3; c++) image.data[4 * i + c] = empty[c] + (full[c] - empty[c]) * share;
      image.data[4 * i + 3] = 255;
    }
    const canvas = new OffscreenCanvas(image.width, image.height);
    canvas.getContext("2d")?.putImageData(image, 0, 0);
    return canvas;
  }

  /**
   * @param {HTMLCanvasElement} canvas
   * @param {Stacks} stacks
   * @param {Matches | null} matches
   */
  paint(canvas, stacks, matches) {
    const tones = (matches ? ["faint", "used"] : TONES).map(channels);
    const toneOf = (/** @type {number} */ owner) =>
      tones[matches ? matches.stacks[owner] : Math.abs(stacks.function[owner]) % tones.length];
    const context = prepareCanvas(canvas, this.columns * this.side, this.height);
    context.imageSmoothingEnabled = false;
    context.fillStyle = themeValue("dim");

    for (const band of this.bands) {
      const { name, figures, top } = band;
      context.fillText(`${name}, ${figures}`, 0, top - LABEL_HEIGHT / 2);
      const image = this.bandImage(band, toneOf);
      context.drawImage(image, 0, top, image.width * this.side, image.height * this.side);
    }
  }
}
