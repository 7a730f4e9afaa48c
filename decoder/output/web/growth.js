// What keeps growing, and what lies beside the heap. Both are of the whole run.
import { command } from "web/commands.js";
import { html, svg } from "web/dom.js";
import { counted, duration, size } from "web/format.js";
import { rowDisclosure } from "web/stack_view.js";
import { bar, card, figure, table } from "web/widgets.js";

/** @import { Page } from "web/page.js" */

const TRENDS = ["Growing steadily", "Grew lately, but not steadily", "Grew early, then levelled off"];
const KINDS = ["heap", "pool", "mappings", "RSS"];
const WHOLE_RUN = "This is of the whole run, whatever the range or process.";

/** @param {number[]} floors */
function sparkline(floors) {
  const highest = Math.max(1, ...floors);
  const points = floors.map((floor, i) => `${(120 * i) / floors.length},${19 - (18 * floor) / highest}`);
  return svg("svg", { class: "sparkline", width: 120, height: 20, "aria-hidden": true },
    svg("polyline", { points: points.join(" ") }));
}

export class GrowthView {
  /** @param {Page} page */
  constructor(page) {
    const { can_tell, rows, counts } = page.payload.read("growth");
    this.page = page;
    this.element = html("section", "growth",
      html("p", "status", html("b", {}, !can_tell ? "The run is too short to tell a trend. "
        : counts[0] ? "" : "Nothing grows steadily. "), html("span", "dim", WHOLE_RUN)),
      TRENDS.map((title, trend) => {
        const shown = rows.filter((row) => row.trend === trend);
        return shown.length > 0 && card(can_tell ? title : "Grew",
          table(["", "In", "Least held, over the run", trend ? ">Grown" : ">Rate", ">Holds"],
            shown.map((row) => this.cells(row))),
          counts[trend] > shown.length && html("p", "dim", `and ${counts[trend] - shown.length} more`));
      }));
  }

  /** @param {GrowthData["rows"][number]} row */
  cells(row) {
    const { page } = this;
    return [
      KINDS[row.kind] === "RSS" ? "RSS that no block or mapping explains" : rowDisclosure(page.stacks, row),
      KINDS[row.kind], sparkline(row.floors),
      row.trend ? figure(row.grown_bytes, `+${size(row.grown_bytes)}`) : row.rate,
      row.freed_us ? `freed after ${duration(row.freed_us)}`
        : figure(row.live_bytes, page.format("live", row.live_bytes)),
    ];
  }

  commands() {
    return [command(this.page, "growth", ["--group-by", this.page.about.grouping])];
  }

  render() {}
}

export class BesideView {
  /** @param {Page} page */
  constructor(page) {
    const rankings = page.payload.read("beside");
    this.page = page;
    this.element = html("section", "growth",
      html("p", "status dim", rankings.length ? WHOLE_RUN : "The program has no mapping or pool of its own."),
      rankings.map(({ title, bytes, rows, row_count }) => card(`${title}: ${size(bytes)}`,
        table(["", "", ">"], rows.map((row) =>
          [rowDisclosure(page.stacks, row), bar(row.bytes / bytes), figure(row.bytes, size(row.bytes))])),
        row_count > rows.length && html("p", "dim", `and ${counted(row_count - rows.length, "more row")}`))));
  }

  commands() {
    return [command(this.page, "report", ["--top", "30", "--group-by", this.page.about.grouping])];
  }

  render() {}
}
