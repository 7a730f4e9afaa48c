// One frame of the heap map: where its pixels lie, and how they are painted.

import { prepareCanvas, themeValue } from "web/dom.js";
import { counted, size } from "web/format.js";

const COLUMNS = 256;
const LABEL_HEIGHT = 22;
const BAND_GAP = 8;

/** The custom properties that colour free bytes, by enum hs_free_kind, and what they mean. */
export const FREE_KINDS = [
  { colour: "pinned", text: "free, pinned by live neighbours" },
  { colour: "unreturned", text: "free, not returned" },
  { colour: "absent", text: "not resident" },
];

/** @param {string} name Of a custom property that is written as #rrggbb. */
function channels(name) {
  return [1, 3, 5].map((at) => parseInt(themeValue(name).slice(at, at + 2), 16));
}

export class MapPicture {
  /**
   * @param {MapFrameData} frame
   * @param {number} room In CSS pixels.
   */
  constructor(frame, room) {
    this.frame = frame;
    this.count = frame.areas.reduce((sum, area) => sum + area.pixels, 0);
    // A small heap gets fewer and larger pixels.
    this.columns = this.count > 4096 ? COLUMNS : COLUMNS / 2;
    this.side = Math.max(1, Math.floor((room * devicePixelRatio) / this.columns)) / devicePixelRatio;
    this.values = new Uint8Array(this.count);
    this.kinds = new Uint8Array(this.count);
    this.owners = new Int32Array(this.count);

    const { runs } = frame;
    for (let run = 0, at = 0; run < runs.length.length; at += runs.length[run++]) {
      this.values.fill(runs.value[run], at, at + runs.length[run]);
      this.kinds.fill(runs.free_kind[run], at, at + runs.length[run]);
      this.owners.fill(runs.owner[run], at, at + runs.length[run]);
    }

    /** Areas of one name run on in one band, since there can be thousands of large blocks. */
    this.bands = /** @type {{ areas: MapArea[], first: number, count: number, top: number }[]} */ ([]);
    let first = 0;
    for (const area of frame.areas) {
      if (this.bands.at(-1)?.areas[0].name !== area.name) this.bands.push({ areas: [], first, count: 0, top: 0 });
      this.bands[this.bands.length - 1].areas.push(area);
      this.bands[this.bands.length - 1].count += area.pixels;
      first += area.pixels;
    }
    this.height = 0;
    for (const band of this.bands) {
      band.top = this.height + LABEL_HEIGHT;
      this.height = band.top + Math.ceil(band.count / this.columns) * this.side + BAND_GAP;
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
      area: band.areas[area],
      address: BigInt(band.areas[area].start) + BigInt(inArea) * BigInt(this.frame.pixel_bytes),
    };
  }

  /**
   * @param {MapPicture["bands"][number]} band
   * @param {Uint8Array | undefined} matching By node: the stacks to bring out.
   */
  bandImage({ first, count }, matching) {
    const image = new ImageData(this.columns, Math.ceil(count / this.columns));
    const [used, match, ...free] = [matching ? "faint" : "used", "match", ...FREE_KINDS.map(({ colour }) => colour)]
      .map(channels);

    for (let i = 0; i < count; i++) {
      const value = this.values[first + i];
      const full = matching?.[this.owners[first + i]] ? match : used;
      const empty = free[this.kinds[first + i]];
      // The least block must show: those that pin pages are often tiny.
      const share = value === 255 ? 0 : 0.3 + 0.7 * (1 - value / 255);
      for (let c = 0; c < 3; c++) image.data[4 * i + c] = empty[c] + (full[c] - empty[c]) * share;
      image.data[4 * i + 3] = 255;
    }
    const canvas = new OffscreenCanvas(image.width, image.height);
    canvas.getContext("2d")?.putImageData(image, 0, 0);
    return canvas;
  }

  /**
   * @param {HTMLCanvasElement} canvas
   * @param {Uint8Array | undefined} matching
   */
  paint(canvas, matching) {
    const context = prepareCanvas(canvas, this.columns * this.side, this.height);
    context.imageSmoothingEnabled = false;
    context.fillStyle = themeValue("dim");

    for (const band of this.bands) {
      const { areas, top } = band;
      const total = (/** @type {"size" | "live_bytes"} */ key) => size(areas.reduce((sum, area) => sum + area[key], 0));
      const name = areas.length > 1 ? counted(areas.length, areas[0].name) : areas[0].name;
      context.fillText(`${name}: ${total("live_bytes")} live of ${total("size")}`, 0, top - LABEL_HEIGHT / 2);
      const image = this.bandImage(band, matching);
      context.drawImage(image, 0, top, image.width * this.side, image.height * this.side);
    }
  }
}
