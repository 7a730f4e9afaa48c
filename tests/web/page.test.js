// Drives the page as a user would, and holds its figures against the commands'.
// tests/system/test_html.py records the traces, and starts this in their folder.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { copyFileSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { after, before, describe, it } from "node:test";

import { launch, visit } from "./browser.js";

const MEMBERS = {
  peak: "peak_bytes", live: "live_bytes", allocations: "allocations", bytes: "allocated_bytes", temporary: "temporary",
};
const ROW_HEIGHT = 20;
const TWO_LINES = readFileSync(new URL("../programs/html/two_lines.c", import.meta.url), "utf8").split("\n");
const LINES = {
  big: TWO_LINES.findIndex((line) => line.includes("3 << 20")) + 1,
  small: TWO_LINES.findIndex((line) => line.includes("2 << 20")) + 1,
};

const heapscribe = (...words) =>
  execFileSync(process.env.HS_DECODER, words, { encoding: "utf8", stdio: "pipe", maxBuffer: 1 << 28 });
const answer = (command, ...words) => JSON.parse(heapscribe(command, "--json", ...words));
const report = (...words) => answer("report", ...words);

const metricsOf = (figures) =>
  Object.fromEntries(Object.entries(MEMBERS).map(([metric, member]) => [metric, figures[member]]));
const valueOf = async (page, selector) => Number(await page.locator(`${selector} data`).first().getAttribute("value"));
const press = (page, name) => page.getByRole("button", { name, exact: true }).click();
const textOf = (page, selector) => page.locator(selector).first().innerText();

/** For each element, its name and its figures by metric. */
const readFigures = (page, selector) => page.$$eval(selector, (rows) => rows.map((row) => [
  row.querySelector(".name")?.textContent,
  Object.fromEntries([...row.querySelectorAll("[data-metric]")]
    .map((cell) => [cell.dataset.metric, Number(cell.querySelector("data").value)])),
]));
const shownTotals = async (page) => (await readFigures(page, ".totals"))[0][1];
const shownRows = async (page) => Object.fromEntries(await readFigures(page, ".sites tbody tr"));

function byFunction({ sites }) {
  const rows = {};
  for (const site of sites) {
    const row = (rows[site.stack[0].function] ??= {});
    for (const [metric, value] of Object.entries(metricsOf(site))) row[metric] = (row[metric] ?? 0) + value;
  }
  return rows;
}

/** Runs a command line that the page shows through a shell, for JSON with the defaults of text. */
function runShown(line) {
  const words = `"$HS_DECODER" ${line.replace(/^heapscribe /, "")} --json --skip-common-wrappers`;
  return JSON.parse(execFileSync("sh", ["-c", words], { encoding: "utf8", stdio: "pipe", maxBuffer: 1 << 28 }));
}

/** Whole numbers below a limit, from a seed. */
function dice(seed) {
  return (limit) => (seed = (seed * 48271) % 2147483647) % limit;
}

const sorted = (values) => values.filter(Boolean).sort((a, b) => a - b);

async function pointAtFlame(page, share, row) {
  const { width } = await page.locator(".flame canvas").boundingBox();
  await page.locator(".flame canvas").hover({ position: { x: share * width, y: (row + 0.5) * ROW_HEIGHT } });
}

describe("the page", () => {
  let browser;
  let tab;
  let pageCount = 0;

  before(async () => {
    browser = await launch();
    tab = await browser.newPage({ viewport: { width: 1300, height: 900 }, offline: true });
    tab.setDefaultTimeout(60_000);
  });
  after(() => browser?.close());

  /** Makes a page from `words`, and opens it at `fragment`. */
  function open(words, fragment, use) {
    const file = `page${++pageCount}.html`;
    heapscribe("html", ...words, "-o", file);
    return visit(tab, file, fragment, use);
  }

  it("has the report's totals and sites, and sorts them", () => open(["old.hst"], "#view=sites", async (page) => {
    const expected = report("old.hst");
    assert.deepEqual(await shownTotals(page), metricsOf(expected.totals));
    assert.deepEqual(await shownRows(page), byFunction(expected));

    assert.equal(await textOf(page, "tbody .name"), "load_records");
    await press(page, "Temporary");
    assert.equal(await textOf(page, "tbody .name"), "parse_request");
    await page.locator("tbody summary").first().click();
    await page.locator(".stack").waitFor();
    assert.deepEqual(await page.locator(".stack .name").allInnerTexts(), ["parse_request", "serve", "main"]);
  }));

  it("gives a dragged range the figures of --from and --to", () => open(["old.hst"], "#view=sites", async (page) => {
    const { x, y, width } = await page.locator(".plot").boundingBox();

    for (const [start, end] of [[0.15, 0.6], [0.85, 0.4], [0.7, 1.005]]) {
      await page.mouse.move(x + start * width, y + 40);
      await page.mouse.down();
      await page.mouse.move(x + end * width, y + 40, { steps: 2 });
      await page.mouse.up();

      const flags = await textOf(page, ".timeline code");
      const range = flags.match(/'[^']*'|\S+/g).map((word) => word.replaceAll("'", ""));
      const peak = answer("timeline", ...range, "old.hst").peak.heap_bytes;
      assert(flags.includes("--from"), flags);
      assert.deepEqual(await shownTotals(page), { ...metricsOf(report(...range, "old.hst").totals), peak }, flags);
      await press(page, "Whole run");
    }
  }));

  it("selects a phase, and moves the range by keyboard", () => open(["old.hst"], "#view=sites", async (page) => {
    await press(page, "serve");
    const rows = await shownRows(page);
    assert.equal(rows.parse_request.temporary, 3000);
    assert.deepEqual(rows.load_records, { peak: 2_000_000, live: 0, allocations: 0, bytes: 0, temporary: 0 });

    await page.getByRole("slider", { name: "Start of the range" }).press("Home");
    assert.deepEqual(await shownRows(page), byFunction(report("--to", "mark:</script><img src=x>", "old.hst")));
  }));

  it("zooms, inverts and searches, and keeps that in the URL", () => open(["old.hst"], "", async (page) => {
    const sites = byFunction(report("old.hst"));
    await press(page, "Allocations");
    await pointAtFlame(page, 0.1, 2);
    assert.equal(await textOf(page, ".tooltip .name"), "serve");
    await page.mouse.down();
    await page.mouse.up();
    assert.equal(await valueOf(page, ".shown"), 6000);

    await page.reload();
    assert.match(await textOf(page, ".shown"), /^6,000 allocations, 75% of all, in serve/);
    await page.goBack();
    await page.locator(".shown", { hasNotText: "serve" }).waitFor();

    await press(page, "Inverted");
    await press(page, "Allocated");
    await page.locator(".flame canvas").press("ArrowDown");
    await page.keyboard.press("Enter");
    assert.equal(await valueOf(page, ".shown"), sites.touch_session.bytes);

    await page.keyboard.press("/");
    await page.keyboard.type("^LOAD|parse_");
    assert.equal(await valueOf(page, ".matched"), sites.load_records.bytes + sites.parse_request.bytes);
    await page.getByRole("searchbox").fill("serve(");
    assert.equal(await valueOf(page, ".matched"), 0);
    await page.getByRole("searchbox").fill("serve");
    await press(page, "Sites");
    assert.deepEqual(Object.keys(await shownRows(page)), ["touch_session", "parse_request"]);
  }));

  it("shows what has grown, appeared and gone", () => open(["new.hst", "--baseline", "old.hst"], "", async (page) => {
    assert.equal(await valueOf(page, ".shown .more"), 1_000_000 + 70_000 - 50_000);
    await pointAtFlame(page, 0.1, 2);
    assert.equal(await valueOf(page, ".tooltip .more"), 1_000_000);

    await pointAtFlame(page, 0.995, 2);
    assert.equal(await textOf(page, ".tooltip .name"), "build_index");
    assert.equal(await valueOf(page, ".tooltip .less"), -50_000);
  }));

  it("compares with a saved report as diff does", () => {
    writeFileSync("old.json", heapscribe("report", "--json", "old.hst"));
    return open(["new.hst", "--baseline", "old.json"], "#view=sites", async (page) => {
      assert.deepEqual(await page.locator("tbody [data-metric=peak] small").allInnerTexts(),
        ["+977 KiB", "+68.4 KiB", "−48.8 KiB"]);
      assert.equal(await page.locator("tbody .name").last().innerText(), "build_index");
    });
  });

  it("plays the map, and names a pixel's owner", () => open(["old.hst"], "#view=map", async (page) => {
    assert.equal(await valueOf(page, ".map .status"), report("old.hst").totals.peak_bytes);
    await page.locator(".map canvas").hover({ position: { x: 300, y: 100 } });
    assert.deepEqual(await page.locator(".tooltip .name").allInnerTexts(), ["load_records", "main"]);

    const picture = () => page.locator(".map canvas").evaluate((canvas) => canvas.toDataURL());
    const atPeak = await picture();
    await press(page, "Play");
    await page.getByRole("button", { name: "Play" }).waitFor();
    assert.notEqual(await picture(), atPeak);

    const { totals } = report("old.hst");
    const [pinner] = answer("map", "--at", "end", "old.hst").pinning;
    assert.equal(await valueOf(page, ".map .status"), totals.live_bytes);
    assert.equal(await textOf(page, "aside summary .name"), "load_records");
    assert.equal(await valueOf(page, "aside tr:has(summary)"), pinner.pinned_bytes);

    await page.getByRole("slider", { name: "Moment" }).press("Home");
    assert(await valueOf(page, ".map .status") < totals.live_bytes);
  }));

  it("shows what is lost, and what keeps the rest", () => open(["leaky.hst"], "#view=leaks", async (page) => {
    for (const [kind, { bytes }] of Object.entries(answer("leaks", "leaky.hst").totals))
      assert.equal(await valueOf(page, `[data-kind=${kind}]`), bytes);
    assert.equal(await textOf(page, "summary .name"), "push");
    assert.equal(await valueOf(page, "summary"), 10 * (16 + 500));

    await press(page, "Retainers");
    assert.equal(await textOf(page, "summary .name"), "kept_list");
    assert.equal(await valueOf(page, "summary"), 20 * (16 + 500));
    assert.equal(await valueOf(page, "summary:has-text('make_payload')"), 20 * 500);
  }));

  it("keeps markup as text", () => open(["markup.hst"], "#view=sites&theme=dark", async (page) => {
    const markup = process.env.HS_MARKUP;
    assert((await textOf(page, "h1")).includes(markup));
    await page.getByRole("searchbox").fill("script");
    assert.equal(await textOf(page, "tbody data[value='12345']"), "12.1 KiB");
    await press(page, "Lines");
    assert.equal(await page.locator("tbody .name").getAttribute("title"), markup);
    await press(page, "</script><img src=x>");
    await press(page, "Summary");
    assert.equal(await page.locator("img").count(), 0);
  }));

  it("marks a sampled trace's figures as estimates", () => open(["sampled.hst"], "#by=temporary", async (page) => {
    const { temporary, ...expected } = metricsOf(report("sampled.hst").totals);
    assert.equal(temporary, null);
    assert.deepEqual(await shownTotals(page), expected);
    assert.match(await textOf(page, ".total"), /^≈ .*±\d/s);
    assert.match(await textOf(page, ".caution"), /Sampled once in 8.00 KiB/);
  }));

  it("says what it folded, and loses nothing by it", () => open(["old.hst", "--max-stacks=2"], "", async (page) => {
    assert.match(await textOf(page, "footer"), /has 5 stacks. The 3 smallest/);
    await press(page, "Sites");
    assert.deepEqual(await shownRows(page), byFunction(report("old.hst")));
  }));

  it("applies filters and suppressions as the report does", () => {
    writeFileSync("known.supp", "leak:touch_session\n");
    const words = ["old.hst", "--ignore", "load_records", "--suppressions", "known.supp"];
    return open(words, "#view=sites", async (page) => {
      assert.deepEqual(await shownRows(page), byFunction(report(...words)));
      assert.match(await textOf(page, ".caution"), /--ignore load_records/);
    });
  });

  it("tells of a module that is missing", () => open(["missing.hst"], "#view=summary", async (page) => {
    assert.match(await textOf(page, ".caution"), /doomed' has changed or is missing/);
    assert.match(await textOf(page, "tr:has(.verdict.missing)"), /doomed/);
  }));

  it("has the figures of the command that it shows, whatever is chosen", async () => {
    const [, child] = report("--merge", "forked").processes;
    const programs = report("--merge", "family").processes.flatMap(({ executable, trace }) =>
      [executable, trace.split("/")[1], ""]);
    const searches = ["", "", "re", "^MAIN$", "parent_|serve", "l.*d", ".c", "(", "_work$|"];
    const roll = dice(7);
    for (const trace of ["old.hst", "sampled.hst", "killed.hst", child.trace, "family", "template_line.hst"]) {
      await open([trace], "", async (page) => {
        const last = Number(await page.locator(".handle").first().getAttribute("aria-valuemax"));
        for (let round = 0; round < (trace === "family" ? 16 : 6); round++) {
          const from = roll(3) && roll(last);
          const by = Object.keys(MEMBERS)[roll(trace === "sampled.hst" ? 4 : 5)];
          const state = {
            view: "sites", by, from, to: roll(3) ? from + 1 + roll(last - from) : 0,
            group: ["function", "line", "stack"][roll(3)], search: searches[roll(searches.length)],
            part: trace === "family" ? programs[roll(programs.length)] : "",
          };
          const [line, total, rows] = await page.evaluate(async (fragment) => {
            const changed = new Promise((resolve) => addEventListener("hashchange", resolve, { once: true }));
            location.hash = fragment;
            await changed;
            const metric = new URLSearchParams(fragment).get("by");
            return [document.querySelector(".commands code").textContent,
              Number(document.querySelector(".sites .status data").value),
              [...document.querySelectorAll(`tbody [data-metric=${metric}] data`)].map(({ value }) => Number(value))];
          }, new URLSearchParams({ ...state, round }).toString());

          const member = MEMBERS[line.match(/--by (\w+)/)[1]];
          const expected = runShown(line);
          assert.equal(total, expected.totals[member], line);
          assert.deepEqual(sorted(rows), sorted(expected.sites.map((site) => site[member])), line);
        }
      });
    }
  });

  it("shows a command that works for every view", async () => {
    for (const words of [["leaky.hst"], ["family"], ["new.hst", "--baseline", "old.hst"]]) {
      await open(words, "", async (page) => {
        for (const button of await page.locator("nav button").all()) {
          await button.click();
          for (const line of await page.locator(".commands code").allTextContents())
            assert.equal(runShown(line).schema, 1, line);
        }
      });
    }
  });

  it("opens on what it found, with a way to the evidence", () => open(["leaky.hst"], "", async (page) => {
    assert.match(await textOf(page, ".findings .problem"), /is lost, .* from push /);
    await press(page, "See the leaks");
    assert.equal(await textOf(page, "main summary .name"), "push");
  }));

  it("names each line of a function, and has source only if asked", async () => {
    await open(["two_lines.hst"], "", async (page) => {
      await pointAtFlame(page, 0.5, 2);
      assert.deepEqual((await page.locator(".tooltip .where").allInnerTexts()).map((text) => text.split("/").pop()),
        [`two_lines.c:${LINES.small}: 67%`, `two_lines.c:${LINES.big}: 33%`]);
      await press(page, "Function");
      assert.equal(await valueOf(page, `[data-line="${LINES.small}"]`), 6 << 20);
      assert(!(await textOf(page, "main")).includes("malloc"));
    });
    await open(["two_lines.hst", "--source"], "#view=sites", async (page) => {
      await press(page, "Open load");
      assert.match(await textOf(page, `[data-line="${LINES.big}"]`), /3.00 MiB.*malloc\(3 << 20\)/s);
      assert.match(await textOf(page, ".function .card"), /Unchecked/);
      await press(page, "Open main");
      assert.equal(await valueOf(page, ".shown"), runShown(await textOf(page, ".commands code")).totals.peak_bytes);
    });
  });

  it("has one row for a template's line", () => open(["template_line.hst"], "#view=sites&group=line", async (page) => {
    const [name, { peak }] = (await readFigures(page, "tbody tr"))[0];
    assert.deepEqual([name, peak], ["Buf::Buf", 1_200_000]);
  }));

  it("tells marks of one name apart", () => open(["repeated_mark.hst"], "", async (page) => {
    for (const phase of await page.getByRole("button", { name: "request", exact: true }).all()) {
      await phase.click();
      assert.equal(runShown(await textOf(page, "[data-of='the rest'] code")).totals.allocations, 100);
      assert.equal((await shownTotals(page)).allocations, 100);
    }
    assert.equal(await textOf(page, ".timeline code"), "--from 'mark:request#3'");
  }));

  it("shows the stack that a retained group has most from", () => open(["mixed_retainer.hst"], "#view=retainers",
    async (page) => {
      await page.getByText("its own blocks").click();
      await page.locator(".stack").waitFor();
      assert.deepEqual(await page.locator(".stack .name").allInnerTexts(), ["put", "cache_images", "main"]);
    }));

  it("says what a child inherited, or that it cannot know", async () => {
    const [parent, child] = report("--merge", "forked").processes;
    await open([child.trace], "#view=map", async (page) => {
      assert.match(await textOf(page, "[data-finding=inherited]"), /inherited 7.64 MiB/);
      assert.equal(await valueOf(page, ".map .status"), (await shownTotals(page)).peak);
      await press(page, "See what");
      assert.equal(await textOf(page, "main .name"), "parent_table");
    });
    copyFileSync(child.trace, "orphan.hst");
    renameSync(parent.trace, "away");
    await open(["orphan.hst"], "#view=map", async (page) => {
      assert.match(await textOf(page, ".caution"), /what it inherited is not known/);
      assert(Number((await textOf(page, "aside h2")).match(/([\d.]+) MiB/)[1]) > 8.5);
    });
    renameSync("away", parent.trace);
  });

  it("folds reserved space away", () => open(["reserved.hst"], "#view=map", async (page) => {
    for (const key of ["End", "ArrowLeft"]) {
      await page.getByRole("slider", { name: "Moment" }).press(key);
      assert.match(await textOf(page, ".map .status"), /8.00 GiB that is reserved.*A pixel is (\d+ B|[12] KiB)/);
    }
  }));

  it("has each process of a run a click away", () => open(["forked"], "#view=processes", async (page) => {
    const { processes, totals } = report("--merge", "forked");
    assert.deepEqual(await shownTotals(page), metricsOf(totals));
    await page.locator("main summary").last().click({ position: { x: 5, y: 10 } });
    await page.getByRole("button", { name: new RegExp(`^${processes[1].pid} `) }).click();
    assert.equal((await shownTotals(page)).allocations, 1000);
    await press(page, "All processes");
    assert.equal((await shownTotals(page)).allocations, totals.allocations);
  }));

  it("fits a narrow window", () => open(["forked"], "", async (page) => {
    await page.setViewportSize({ width: 400, height: 800 });
    for (const button of await page.locator("nav button").all()) {
      await button.click();
      assert(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), await button.innerText());
    }
    await page.setViewportSize({ width: 1300, height: 900 });
  }));

  it("shows every view of a slim or empty trace, whatever the fragment", async () => {
    heapscribe("pack", "--slim", "old.hst", "-o", "slim.hst");
    for (const trace of ["slim.hst", "empty.hst"]) {
      await open([trace], "#view=x&by=x&from=999&to=0&zoom=zz.x&frame=999&group=x", async (page) => {
        await page.keyboard.press("1");
        await page.locator(".plot").click();
        for (const tab of await page.locator("nav button").all()) await tab.click();
        assert.deepEqual(await shownTotals(page), metricsOf(report(trace).totals));
      });
    }
  });
});
