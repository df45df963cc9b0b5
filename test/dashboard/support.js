import { createRequire } from "node:module";
import { chromium } from "playwright-core";
import { beforeAll, onTestFinished } from "vitest";
import { needProgram } from "../support/needs.js";

export const PHONE = { width: 360, height: 740 };

let shared = null;

/** Called at the top of a file, this lets its tests share one Chromium. */
export function shareBrowser() {
  beforeAll(() => {
    shared = {};
    return async () => {
      const { browser } = shared;
      shared = null;
      await browser?.close();
    };
  });
}

/** A page with storage of its own. `problems` collects its errors, and each request that went elsewhere than to `url`. */
export async function startBrowser(context) {
  const browser = shared?.browser ?? (await chromium.launch({ executablePath: needProgram(context, "chromium") }));
  if (shared) shared.browser = browser;
  const page = await browser.newPage({ viewport: { width: 1280, height: 900 } });
  onTestFinished(() => (shared ? page : browser).close());
  const problems = [];
  page.on("pageerror", (error) => problems.push(error.stack));
  page.on("console", (message) => /Content Security Policy/.test(message.text()) && problems.push(message.text()));
  function open(url) {
    page.on("request", (request) => request.url().startsWith(url) || problems.push(request.url()));
    return page.goto(url);
  }
  return { page, problems, open };
}

/** What axe finds wrong with the page as it is. */
export async function barriersOn(page) {
  await page.evaluate(createRequire(import.meta.url)("axe-core").source);
  const { violations } = await page.evaluate(() => globalThis.axe.run());
  return violations.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html}`));
}

export const overflowOf = (page) => page.evaluate(() => document.documentElement.scrollWidth - window.innerWidth);

export const figureOf = (page, term) =>
  page.locator(".figures div", { has: page.getByText(term, { exact: true }) }).locator(".value");
