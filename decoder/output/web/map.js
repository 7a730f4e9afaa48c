// The heap map over time, with what RSS is made of and which stacks pin pages.

import { command } from "web/commands.js";
import { fill, html, set } from "web/dom.js";
import { counted, duration, percent, signed, size } from "web/format.js";
import { freeKinds, MapPicture } from "web/map_picture.js";
import { frameLabel, rowStacks, stackList } from "web/stack_view.js";
import { bar, card, disclosure, figure, hideTooltip, legend, searchBox, showTooltip, table } from "web/widgets.js";

/** @import { Page } from "web/page.js" */

const FRAME_MS = 160;

export class MapView {
  /** @param {Page} page */
  constructor(page) {
    this.page = page;
    this.series = page.payload.read("map");
    this.frames = this.series.frames;
    this.player = 0;
    this.pixel = -1;
    /** @type {MapPicture | null} */
    this.shown = null;

    this.play = html("button", { class: "play", click: () => this.setPlaying(!this.player) }, "Play");
    this.slider = html("input", {
      type: "range",
      "aria-label": "Moment",
      input: () => {
        this.setPlaying(false);
        page.store.update({ frame: this.slider.valueAsNumber }, { replace: true });
      },
    });
    this.status = html("p", "status");
    this.key = html("span");
    this.side = html("aside");
    this.outline = html("div", { class: "outline", hidden: true });
    this.canvas = html("canvas", {
      tabindex: 0,
      role: "application",
      "aria-label": "Heap map. Arrow keys move from pixel to pixel.",
      pointermove: (event) => this.point(this.shown?.pixelAt(event.offsetX, event.offsetY) ?? -1, event),
      pointerleave: () => this.point(-1),
      blur: () => this.point(-1),
      keydown: (event) => this.press(event),
    });
    this.picture = html("div", "picture", this.canvas, this.outline);

    this.element = html("section", "map",
      html("div", "toolbar", this.play, this.slider, searchBox(page.store)),
      html("div", "caption", this.status, this.key),
      html("div", "beside", this.picture, this.side));
  }

  /** The frames in the range, and the one to show: at first that with the largest heap. */
  choice() {
    const { frames, page } = this;
    const { from, to } = page.range();
    const last = Math.max(0, frames.findLastIndex(({ time_us }) => time_us <= page.profile.boundaryUs(to)));
    const first = Math.min(last, frames.filter(({ time_us }) => time_us < page.profile.boundaryUs(from)).length);
    let current = page.store.state.frame;
    if (current < first || current > last) {
      current = first;
      for (let i = first; i <= last; i++) if (frames[i].live_bytes > frames[current].live_bytes) current = i;
    }
    return { first, last, current };
  }

  commands() {
    const at = `event:${this.frames[this.choice().current].event}`;
    return [command(this.page, "map", ["--at", at, "--group-by", this.page.about.grouping], { suppressions: false })];
  }

  momentUs() {
    return this.frames[this.choice().current].time_us;
  }

  /** @param {boolean} playing */
  setPlaying(playing) {
    const { store } = this.page;
    clearInterval(this.player);
    this.player = 0;
    fill(this.play, playing ? "Pause" : "Play");
    if (!playing) return;

    const start = this.choice();
    if (store.state.frame < 0 || start.current === start.last) store.update({ frame: start.first });
    this.player = setInterval(() => {
      const { current, last } = this.choice();
      if (current === last || !this.element.isConnected) this.setPlaying(false);
      else store.update({ frame: current + 1 }, { replace: true });
    }, FRAME_MS);
  }

  render() {
    const { page } = this;
    const { first, last, current } = this.choice();
    const frame = page.payload.read(`map-frame-${current}`);
    const { time_us, live_bytes, inherited_bytes, is_peak } = this.frames[current];

    set(this.slider, { min: first, max: last, "aria-valuetext": duration(time_us) }).valueAsNumber = current;
    fill(this.status,
      html("b", {}, `At ${duration(time_us)}${is_peak ? ", the peak" : ""}: `,
        figure(live_bytes, page.format("live", live_bytes))),
      ` live${inherited_bytes ? `, beside ${size(inherited_bytes)} inherited` : ""}.`,
      frame.hidden_bytes > 0 && ` ${size(frame.hidden_bytes)} that is reserved and not resident is folded away.`,
      ` A pixel is ${size(frame.pixel_bytes).replace(/\.0+ /, " ")}.`,
      time_us < page.profile.boundaryUs(page.range().from) && " This is the last picture before the range.",
      !frame.knows_every_block && " Only the recorded blocks are drawn.");
    fill(this.key, mapLegend(frame));
    fill(this.side, rssCard(frame.rss), adviceCard(frame), pinningCard(page, frame));
    this.point(-1);
    this.shown = new MapPicture(frame, this.picture.clientWidth, this.series.most_pixels);
    this.shown.paint(this.canvas, page.stacks, page.stacks.search(page.store.state.search));
  }

  /**
   * Outlines a pixel, and names the stack that has the most bytes in it.
   * @param {number} pixel
   * @param {MouseEvent} [pointer]
   */
  point(pixel, pointer) {
    const { shown } = this;
    this.pixel = pixel;
    this.outline.hidden = pixel < 0;
    if (!shown || pixel < 0) return hideTooltip();

    const { x, y, band, address } = shown.locate(pixel);
    this.outline.style.cssText = `left: ${x}px; top: ${y}px; width: ${shown.side}px; height: ${shown.side}px`;
    const { left, bottom } = this.outline.getBoundingClientRect();
    const value = shown.values[pixel];
    showTooltip(pointer ?? { clientX: left, clientY: bottom },
      html("p", "dim", `0x${address.toString(16)}, ${band.name}`),
      html("p", {}, value < 255 && html("b", {}, `${percent(255 - value, 255)} allocated`),
        value === 0 && shown.kinds[pixel] === 2 && ", and not resident",
        value > 0 && (value < 255 ? "; the rest is " : "") + freeKinds(shown.frame)[shown.kinds[pixel]].text),
      shown.owners[pixel] > 0 && stackList(this.page.stacks, shown.owners[pixel], 8));
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    if (!this.shown) return;
    const { columns, count } = this.shown;
    const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -columns, ArrowDown: columns }[event.key];
    if (step === undefined) return;
    event.preventDefault();
    this.point(Math.min(count - 1, this.pixel < 0 ? 0 : Math.max(0, this.pixel + step)));
  }
}

/** @param {MapFrameData} frame */
function mapLegend(frame) {
  return legend([
    ["linear-gradient(90deg, var(--used-2), var(--used), var(--used-1))", "allocated, toned by function"],
    ...new Map(freeKinds(frame).map(({ colour, text }) => [`var(--${colour})`, text])),
  ]);
}

/** @param {MapFrameData["rss"]} rss */
function rssCard({ bytes, is_estimate, parts, remainder_bytes }) {
  return card(`RSS: ${is_estimate ? "about " : ""}${size(bytes)}`, table(["", "", ">"], [
    ...parts.filter((part) => part.bytes).map((part) =>
      [part.label, bar(part.bytes / bytes), figure(part.bytes, size(part.bytes))]),
    ["not explained", bar(Math.max(0, remainder_bytes) / bytes), signed(remainder_bytes, size).replace("+", "")],
  ]));
}

/** @param {MapFrameData} frame */
function adviceCard({ advice }) {
  return advice.length > 0 && card("What would help", advice.map(({ setting, saved_bytes, reason }) =>
    html("p", "advice", html("code", {}, setting), ` saves about ${size(saved_bytes)}. `,
      html("span", "dim", reason))));
}

/**
 * @param {Page} page
 * @param {MapFrameData} frame
 */
function pinningCard({ stacks }, { pinning }) {
  return pinning.length > 0 && card("Stacks that pin the most", table(["", ">"], pinning.map((site) => [
    disclosure([frameLabel(site)], () => [
      html("p", "dim", `${size(site.live_bytes)} live in ${counted(site.live_blocks, "block")}`),
      ...rowStacks(stacks, site),
    ]),
    figure(site.pinned_bytes, size(site.pinned_bytes)),
  ])));
}
