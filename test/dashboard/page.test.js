// The page on a real daemon, with its status altered on the way where a state is hard to bring about.
import { expect, test } from "vitest";
import { fakeCluster, runDaemon, target } from "../daemon/support.js";
import { scratch } from "../support/files.js";
import { barriersOn, figureOf, overflowOf, PHONE, shareBrowser, startBrowser } from "./support.js";

shareBrowser();

const MARKUP = `<img src=x onerror="document.title='ran'"><b>${"W".repeat(80)}</b>`;

async function dashboard(context, flags = []) {
  const browser = await startBrowser(context);
  const cluster = await fakeCluster({ replicas: { app: 1, constructor: 1 } });
  const targets = [target("app"), { name: "constructor", replicas: { max: 2 }, group: { leader: "app" } }];
  const daemon = await runDaemon(scratch(), { ...cluster.config, targets }, { flags });
  const altering = { alter: (status) => status };
  await browser.page.route("**/status", async (route) => {
    // At the end of a test, the daemon stops before the page does.
    const status = await daemon.status().catch(() => null);
    await (status ? route.fulfill({ json: altering.alter(status) }) : route.abort()).catch(() => {});
  });
  await browser.open(`${daemon.url}/`);
  await browser.page.waitForSelector("canvas");
  return { ...browser, cluster, altering };
}

const node = (name, state, more) => ({
  name,
  state,
  readings: "fresh",
  cpu: { total: 4, room: 4, used: 0.42 },
  memory: { total: 2 ** 30, room: 2 ** 29, used: null },
  temperature: 83.4,
  throttle: null,
  ...more,
});

test("names stay text, and the page is accessible in both themes and on a phone", async (context) => {
  const { page, problems, altering } = await dashboard(context, ["--dry-run"]);
  altering.alter = (status) => ({
    ...status,
    faults: [`the node ${MARKUP} is lost`],
    nodes: [node(MARKUP, "lost"), node("pi-2", "hot", { throttle: { throttled: true, underVoltage: false } })],
    targets: { ...status.targets, [MARKUP]: status.targets.app },
  });
  await expect.poll(() => page.locator(".nodes h3").allTextContents()).toEqual([MARKUP, "pi-2"]);
  expect(await page.locator(".nodes li").last().textContent()).toMatch(/42\s% of 4 cores.*83\s°CThrottlingthrottled$/);
  expect(await page.getByLabel("Faults").textContent()).toContain(MARKUP);
  expect(await page.locator(".top").textContent()).toContain("dry run");
  await expect.poll(() => page.locator(".legend").nth(1).textContent()).toMatch(/requested 1 would be 11$/);
  expect(await page.getByRole("spinbutton", { name: "Replicas" }).inputValue()).toBe("1");

  const backgrounds = new Set();
  for (const viewport of [page.viewportSize(), PHONE]) {
    await page.setViewportSize(viewport);
    await expect.poll(() => overflowOf(page)).toBe(0);
    expect(await barriersOn(page)).toEqual([]);
    backgrounds.add(await page.evaluate(() => getComputedStyle(document.body).backgroundColor));
    await page.getByRole("button", { name: /theme/ }).press("Enter");
  }
  expect(backgrounds.size).toBe(2);

  await page.getByRole("link").last().press("Enter");
  await expect.poll(() => page.locator("#target-name").textContent()).toBe(MARKUP);
  expect(await overflowOf(page)).toBe(0);
  await page.getByRole("link", { name: /constructor/ }).click();
  await expect.poll(() => page.locator("figure h3").allTextContents()).toEqual(["Replicas"]);
  await expect.poll(() => page.locator("[aria-current] .badge").textContent()).toBe("follows");
  expect([await page.locator("img").count(), await page.title(), problems]).toEqual([0, "fuzzyscale", []]);
});

test("it tells missing metrics and a stalled loop from live figures, and recovers", async (context) => {
  const { page, problems, cluster, altering } = await dashboard(context);
  const condition = () => page.locator("[aria-current] .badge").first().textContent();
  await expect.poll(condition).toBe("in time");
  cluster.down = ["/api/v1"];
  await expect.poll(condition).toBe("no data");
  expect(await figureOf(page, "Load").textContent()).toBe("–");
  await expect.poll(() => page.locator(".legend").first().textContent()).toMatch(/^ arrivals $/);
  expect(await page.getByRole("button", { name: "Ask about the present" }).isDisabled()).toBe(true);
  Object.assign(cluster, { down: [], latency: 3 });
  await expect.poll(condition).toBe("late");

  const header = () => page.locator(".top").textContent();
  altering.alter = (status) => ({ ...status, stalled: true, age: 300 });
  await expect.poll(header).toMatch(/stale.*The control loop has stalled\. These figures are 5(\.\d+)? min old/);
  // A Pi has no clock of its own, and its date says nothing about how fresh the figures are.
  altering.alter = (status) => ({ ...status, time: 1000 });
  await expect.poll(header).toMatch(/live/);
  expect(problems).toEqual([]);
});

test("among many targets, troubles are counted, and the one that is linked to is in sight", async (context) => {
  const { page, altering } = await dashboard(context);
  const names = Array.from({ length: 30 }, (_, index) => `traffic-camera-image-resize-${index}`);
  altering.alter = (status) => ({
    ...status,
    targets: Object.fromEntries(names.map((name) => [name, status.targets.app])),
    faults: names.map((name) => `${name} is missing`),
    overrides: { [names[20]]: { kind: "pause" }, [names[21]]: { kind: "pause" } },
  });
  await expect.poll(() => page.locator(".tally").textContent()).toBe("30 targetspaused: 2");
  expect(await page.getByLabel("Faults").innerText()).toMatch(/-2 is missing\s+and 27 more$/);
  await page.goto(`${page.url()}#target=${names[29]}`);
  const isUncovered = (name) => {
    const { right, bottom } = name.getBoundingClientRect();
    return name.scrollWidth <= name.clientWidth && document.elementFromPoint(right - 2, bottom - 2) === name;
  };
  await expect.poll(() => page.locator("[aria-current] b").evaluate(isUncovered)).toBe(true);
});

test("a what-if that was refused can be asked again, and a hidden page does not blame the daemon", async (context) => {
  const { page } = await dashboard(context);
  await page.route("**/what-if?*", (route) => route.fulfill({ status: 429, contentType: "text/plain", body: "busy" }));
  const outcome = () => page.locator(".outcome").textContent();
  await expect.poll(() => figureOf(page, "Replicas").textContent()).toBe("11");
  await page.getByText("Ask about the present").click();
  await expect.poll(outcome).toBe("busy");
  await page.unroute("**/what-if?*");
  await page.getByText("Ask about the present").click();
  await expect.poll(outcome).toContain("50/s on 11 replicas");

  const hide = (value) => {
    Object.defineProperty(document, "hidden", { value, configurable: true });
    document.dispatchEvent(new Event("visibilitychange"));
  };
  await page.evaluate(hide, true);
  await expect.poll(() => page.locator(".top").textContent()).toContain("This page was out of sight");
  await page.evaluate(hide, false);
  await expect.poll(() => page.locator(".top").textContent()).toContain("live");
});

test("a refresh leaves the dial that has the focus alone, and the others follow it", async (context) => {
  const { page, altering } = await dashboard(context);
  async function refresh(rate, replicas) {
    altering.alter = (status) => {
      const { app } = status.targets;
      const decision = { ...app.decision, traffic: { ...app.decision.traffic, rate } };
      return { ...status, targets: { app: { ...app, replicas, decision } } };
    };
    await expect.poll(() => figureOf(page, "Replicas").textContent()).toBe(`${replicas}`);
  }
  const fields = page.getByRole("spinbutton");
  const values = () => fields.evaluateAll((inputs) => inputs.map(({ value }) => value));
  const slider = page.getByRole("slider").first();
  const thumb = () => slider.evaluate(({ value, max, step }) => ({ value, max, step }));

  await refresh(40, 21);
  await slider.focus();
  const before = await thumb();
  await refresh(9000, 22);
  expect([await thumb(), await values()]).toEqual([before, ["40", "22"]]);

  await fields.last().focus();
  await refresh(7.77, 23);
  expect(await values()).toEqual(["7.77", "22"]);

  await fields.first().selectText();
  await refresh(8.88, 24);
  await page.keyboard.type("100");
  await refresh(9.99, 25);
  expect(await values()).toEqual(["100", "24"]);
});
