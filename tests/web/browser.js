// Headless Chromium, and pages that fail a test if they log an error or ask the network for anything.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { pathToFileURL } from "node:url";

import { chromium } from "playwright-core";

function findChromium() {
  const found = ["chromium", "chromium-browser", "google-chrome"]
    .flatMap((name) => process.env.PATH.split(delimiter).map((folder) => join(folder, name)))
    .find((path) => existsSync(path));
  assert(found, "there is no chromium on the PATH; scripts/install-deps test installs it");
  return found;
}

export function launch() {
  return chromium.launch({
    executablePath: findChromium(),
    chromiumSandbox: process.getuid() !== 0,
    args: ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
      "--disable-component-update", "--disable-sync"],
  });
}

/** Opens `file` in `page`. The tests share one, since a new tab costs more than any of them. */
export async function visit(page, file, fragment, use) {
  const url = pathToFileURL(file).href;
  const complaints = [];
  const listeners = Object.entries({
    pageerror: (error) => complaints.push(error.stack),
    console: (message) => complaints.push(message.text()),
    request: (request) => {
      if (!request.url().startsWith("data:") && !request.url().startsWith(url)) complaints.push(request.url());
    },
  });

  for (const [event, listener] of listeners) page.on(event, listener);
  try {
    await page.goto(url + fragment);
    await page.locator("main section").first().waitFor();
    await use(page);
  } finally {
    for (const [event, listener] of listeners) page.off(event, listener);
    assert.deepEqual(complaints, []);
  }
}
