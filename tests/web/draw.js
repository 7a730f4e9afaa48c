// Prints the milliseconds until a page's first view is drawn, at best of three. For scripts/bench.
import { launch, visit } from "./browser.js";

const browser = await launch();
const tab = await browser.newPage({ viewport: { width: 1300, height: 900 }, offline: true });
const times = [];
for (let round = 0; round < 3; round++) {
  await tab.goto("about:blank");
  await visit(tab, process.argv[2], "", async (page) => {
    times.push(await page.evaluate(() => performance.now()));
  });
}
await browser.close();
console.log(Math.min(...times));
