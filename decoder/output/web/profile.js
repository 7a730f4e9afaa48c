// One trace's figures for any range of whole slices. decoder/analysis/slices.h explains the cells.

import { count, size } from "web/format.js";
import { runningSum } from "web/payload.js";

/** @type {Record<Metric, { label: string, phrase: string, format: (value: number) => string }>} */
export const METRICS = {
  peak: { label: "Peak", phrase: "held at the peak", format: size },
  live: { label: "Live", phrase: "live at the end", format: size },
  allocations: { label: "Allocations", phrase: "allocations", format: count },
  bytes: { label: "Allocated", phrase: "allocated", format: size },
  temporary: { label: "Temporary", phrase: "temporary blocks", format: count },
};

/** @param {Iterable<number>} values */
export function sum(values) {
  let total = 0;
  for (const value of values) total += value;
  return total;
}

/**
 * For each grouping, the row that the commands put each site in.
 * @param {SiteColumns} sites
 * @returns {SiteFigures["rows"]}
 */
export function rowsOf(sites) {
  return { function: sites.function, line: sites.line, stack: runningSum(sites.stack_step) };
}

export class Profile {
  /** @param {ProfileData} data */
  constructor(data) {
    this.data = data;
    this.slices = data.slices;
    /** Of each site. */
    this.nodes = runningSum(data.sites.node_step);
    this.rows = rowsOf(data.sites);
    this.cellSites = runningSum(data.cells.site_step);
    this.cellSlices = runningSum(data.cells.slice_step);
    /** @type {RangeFigures | null} */
    this.latest = null;
  }

  /**
   * When boundary `index` lies. Slice N is between boundaries N and N + 1.
   * @param {number} index
   */
  boundaryUs(index) {
    return index ? this.slices[index - 1].end_us : 0;
  }

  /** What the marks divide the run into; nothing if it has none. */
  phases() {
    const starts = this.slices.flatMap(({ mark }, i) =>
      (mark === null ? [] : [{ name: mark, from: i + 1 }]));
    if (starts.length) starts.unshift({ name: "(start)", from: 0 });
    return starts.map((start, i) => ({ ...start, to: starts[i + 1]?.from ?? this.slices.length }));
  }

  /**
   * @param {number} [from] A boundary.
   * @param {number} [to]
   * @param {Set<number> | null} [parts] Of a run; null for all.
   */
  range(from = 0, to = this.slices.length, parts = null) {
    if (this.latest?.from !== from || this.latest.to !== to || this.latest.parts !== parts)
      this.latest = this.addUp(from, to, parts);
    return this.latest;
  }

  /**
   * @param {number} from
   * @param {number} to
   * @param {Set<number> | null} [parts]
   * @returns {RangeFigures}
   */
  addUp(from, to, parts = null) {
    const { cells, sites: { suppressed, part } } = this.data;
    const hasEnded = Number(this.slices[to - 1].event === this.slices[this.slices.length - 1].event);
    const column = () => new Float64Array(this.nodes.length);
    const [peak, live, blocks, allocations, bytes, temporary] = Array.from({ length: 6 }, column);

    let top = from;
    for (let slice = from; slice < to; slice++)
      if (this.slices[slice].peak_bytes > this.slices[top].peak_bytes) top = slice;

    for (let cell = 0; cell < this.cellSites.length; cell++) {
      const site = this.cellSites[cell];
      const slice = this.cellSlices[cell];
      if (parts && !parts.has(part[site]))
        continue;
      if (slice <= top)
        peak[site] += slice < top ? cells.live_bytes[cell] : cells.peak_bytes[cell];
      if (slice >= to || slice - cells.age[cell] < from) continue;

      allocations[site] += cells.allocations[cell];
      bytes[site] += cells.allocated_bytes[cell];
      temporary[site] += cells.temporary[cell];
      if (suppressed[site]) continue;
      live[site] += cells.live_bytes[cell] + hasEnded * cells.left_bytes[cell];
      blocks[site] += cells.live_blocks[cell] + hasEnded * cells.left_blocks[cell];
    }

    const sites = { peak, live, blocks, allocations, bytes, temporary };
    const totals = /** @type {RangeFigures["totals"]} */ (Object.fromEntries(
      Object.entries(sites).map(([name, values]) => [name, sum(values)])));
    const isWhole = from === 0 && to === this.slices.length;
    const { peak_us: peakUs, peak_event: peakEvent } = this.slices[top];
    return { from, to, parts, isWhole, peakUs, peakEvent, sites, totals };
  }

  /**
   * What some parts of a run held at the peak of each slice.
   * @param {Set<number>} parts
   */
  heldBy(parts) {
    const { cells, sites: { part } } = this.data;
    const [changes, atPeak] = [new Float64Array(this.slices.length), new Float64Array(this.slices.length)];
    this.cellSites.forEach((site, cell) => {
      if (!parts.has(part[site]))
        return;
      changes[this.cellSlices[cell]] += cells.live_bytes[cell];
      atPeak[this.cellSlices[cell]] += cells.peak_bytes[cell];
    });
    let held = 0;
    return Array.from(changes, (change, slice) => (held += change) - change + atPeak[slice]);
  }
}
