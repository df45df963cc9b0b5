// What an operator must be able to rely on, in Chromium.
import { once } from "node:events";
import { expect, test } from "vitest";
import { HttpError } from "../../src/util/http-server.ts";
import { answerTo, NOW, nodeStatus, seriesAt, standIn, targetStatus } from "./stand-in.js";
import { barriersOn, overflowOf, PHONE, shareBrowser } from "./support.js";

shareBrowser();

const textsOf = (page, selector) => () => page.locator(selector).allTextContents();
const button = (page, name) => page.getByRole("button", { name, exact: true });
const field = (page, name) => page.getByRole("spinbutton", { name });
const fragmentOf = (page) => page.evaluate(() => location.hash);

test("the view is in the address: it is shared, reloaded and undone, and a wrong one does no harm", async (context) => {
  const { page, problems, visit } = await standIn(context);
  const shown = async () => ({
    target: await page.locator("#target-name").textContent(),
    span: await page.locator('[aria-pressed="true"]').textContent(),
    explained: await textsOf(page, "dialog[open] .headline")(),
    dials: await page.locator('[type="number"]').evaluateAll((inputs) => inputs.map(({ value }) => value)),
    answered: /\S+ on \d+ replicas/.exec(await page.locator(".outcome").textContent())?.[0],
  });
  const first = { target: "app", span: "Recent", explained: [], dials: ["40", "3"], answered: undefined };
  const day = { ...first, span: "24 hours" };
  const asked = { ...day, dials: ["65", "3"], answered: "65/s on 3 replicas" };
  const opened = { ...asked, explained: [`decided at ${NOW - 60.5}`] };

  await visit();
  await button(page, "24 hours").click();
  await field(page, "Requests a second").fill("65");
  await expect.poll(shown).toEqual(asked);
  await page.goBack();
  await expect.poll(shown).toEqual(day);
  await page.goForward();
  await page.locator(".decisions button").first().click();
  await expect.poll(shown).toEqual(opened);
  const address = await fragmentOf(page);
  expect(address).toBe(`#target=app&span=day&at=${NOW - 60.5}&rate=65&replicas=3`);
  await page.reload();
  await expect.poll(shown).toEqual(opened);
  for (const view of [asked, day, first]) {
    await page.goBack();
    await expect.poll(shown).toEqual(view);
  }

  await visit(address);
  await expect.poll(shown).toEqual(opened);
  await button(page, "Close").click();
  await expect.poll(() => fragmentOf(page)).toBe("#target=app&span=day&rate=65&replicas=3");
  await page.getByRole("link", { name: /other/ }).click();
  await expect.poll(shown).toEqual({ ...day, target: "other" });

  await visit("#target=&span=year&at=9999999999999&rate=5&%zz");
  await expect.poll(shown).toEqual(first);
  await visit("#target=constructor&at=5");
  expect(await page.locator("main").textContent()).toContain("There is no target named “constructor”");
  expect(await page.getByRole("link", { name: "Report" }).getAttribute("href")).toBe("report.html");
  expect(problems).toEqual([]);
});

test("a queue's backlog and wait stand among its figures", async (context) => {
  const { page, daemon, visit } = await standIn(context);
  daemon.status.targets = { app: targetStatus({ queue: { backlog: 512, wait: 8.6 } }) };
  await visit();
  await expect.poll(() => page.locator(".figures").textContent()).toMatch(/Backlog512mean wait 8\.6\ss/);
});

test("an overspent budget, silent nodes and a full one are warned of, though the present is well", async (context) => {
  const { page, daemon, visit } = await standIn(context);
  daemon.status.targets = {
    app: targetStatus({ budgetLeft: -2500.2 }),
    rounded: targetStatus({ budgetLeft: -0.4 }),
    new: targetStatus({ budgetLeft: null }),
  };
  daemon.status.nodes = [
    nodeStatus("well"),
    nodeStatus("silent", { readings: "stopped", used: null }),
    nodeStatus("full", { used: 0.99 }),
  ];
  const badgesIn = (selector) =>
    page
      .locator(selector)
      .evaluateAll((all) =>
        all.map((one) => [...one.querySelectorAll(".badge")].map((it) => `${it.textContent}: ${it.classList[1]}`)),
      );
  await visit();
  const overspent = ["in time: good", "budget overspent: warn"];
  expect(await badgesIn(".targets a")).toEqual([overspent, ["in time: good"], ["in time: good"]]);
  expect(await textsOf(page, ".tally")()).toEqual(["3 targetsbudget overspent: 1"]);
  expect(await textsOf(page, ".standing li")()).toEqual(["Now in time", "Over days budget overspent"]);
  expect(await textsOf(page, ".summary .banner")()).toEqual([
    "In time now, but the error budget is overspent by 2500 requests.",
  ]);
  expect(await badgesIn(".nodes li")).toEqual([["sound: good"], ["unknown: warn"], ["low memory: warn"]]);
  expect(await page.locator(".nodes li").nth(1).textContent()).toContain("Its readings have stopped");

  await page.getByRole("link", { name: /rounded/ }).click();
  await expect.poll(textsOf(page, ".standing li")).toEqual(["Now in time", "Over days within budget"]);
  expect(await textsOf(page, ".summary .banner")()).toEqual([]);
});

test("when the history cannot be read, the last known list stays, beside the error", async (context) => {
  const { page, daemon, visit } = await standIn(context);
  const { history } = daemon;
  const alerts = textsOf(page, ".target [role=alert]");
  const listed = () => page.locator(".decisions li").count();
  const note = () => page.locator("#decisions + p").textContent();
  await visit();
  await expect.poll(listed).toBe(20);
  daemon.history = () => Promise.reject(new HttpError(500, "the disk is full"));
  await button(page, "24 hours").click();
  await expect.poll(alerts).toEqual([expect.stringMatching(/are the last known.*: the disk is full\.$/)]);
  expect(await listed()).toBe(20);
  expect(await page.locator(".charts").textContent()).not.toContain("means");

  await page.getByRole("link", { name: /other/ }).click();
  await expect.poll(alerts).toEqual(["The decisions and charts could not be read: the disk is full."]);
  expect([await listed(), await note()]).toEqual([0, "Not read yet"]);
  await page.goBack();
  await expect.poll(listed).toBe(20);

  Object.assign(daemon, { history, decisions: [] });
  await expect.poll(note).toBe("No change of the count is recorded");
  expect(await alerts()).toEqual([]);
});

test("a new daemon's day has only real times on its axes, and its means are named", async (context) => {
  const { page, daemon, visit } = await standIn(context);
  await page.addInitScript(() => {
    const { fillText } = CanvasRenderingContext2D.prototype;
    globalThis.drawn = new Set();
    CanvasRenderingContext2D.prototype.fillText = function (text, ...place) {
      globalThis.drawn.add(text);
      fillText.call(this, text, ...place);
    };
  });
  const times = () => page.evaluate(() => [...globalThis.drawn].flatMap((text) => /\d+:[\d:]+/.exec(text) ?? []));
  const clock = (time) => new Date(1000 * time).toTimeString().slice(0, 8);
  const start = NOW - 137;
  const legend = () => page.locator(".legend").nth(1).textContent();

  daemon.day.series = seriesAt([start], { ready: 1.15 });
  await visit("#span=day");
  await expect.poll(legend).toMatch(/^5\smin means: ready 1\.15 requested 3$/);
  await expect.poll(times).toEqual([clock(start)]);

  daemon.day.series = seriesAt([start, NOW]);
  await expect.poll(async () => (await times()).length).toBeGreaterThan(1);
  const seconds = (await times()).map((time) => time.padEnd(8, ":00"));
  expect(seconds.filter((time) => time < clock(start) || time > clock(NOW))).toEqual([]);

  await button(page, "Recent").click();
  await expect.poll(legend).toBe(" ready 3 requested 3");
});

test("on a phone the decisions begin on the first screen, and all else is within reach", async (context) => {
  const { page, daemon, visit } = await standIn(context);
  daemon.status.targets = Object.fromEntries(["app", ..."abcdefgh"].map((name) => [name, targetStatus()]));
  const isInReach = (locator) =>
    locator.evaluate((element) => {
      const { x, y, width, height } = element.getBoundingClientRect();
      return element.contains(document.elementFromPoint(x + width / 2, y + height / 2));
    });
  const smallControls = () =>
    page
      .locator("button, input, a")
      .evaluateAll((all) =>
        all.filter((one) => Math.min(one.offsetWidth, one.offsetHeight) < 44).map(({ outerHTML }) => outerHTML),
      );
  await page.setViewportSize(PHONE);
  await visit();
  const latest = page.locator(".decisions button").first();
  await latest.waitFor();
  expect([await isInReach(page.locator("#decisions")), await overflowOf(page)]).toEqual([true, 0]);
  for (const part of ["Nodes", "Charts", "What if", "Decisions"]) {
    await button(page, part).click();
    expect([part, await isInReach(page.getByRole("heading", { name: part }))]).toEqual([part, true]);
  }

  await latest.click();
  const end = page.locator("dialog li").last();
  await end.scrollIntoViewIfNeeded();
  expect(await page.locator("dialog").evaluate(({ scrollTop }) => scrollTop)).toBeGreaterThan(100);
  expect([await isInReach(end), await isInReach(button(page, "Close"))]).toEqual([true, true]);
  expect([await smallControls(), await barriersOn(page)]).toEqual([[], []]);
  await page.goBack();
  await expect.poll(() => latest.evaluate((one) => one === document.activeElement)).toBe(true);
});

test("a wrong what-if names its field, and of a slider's questions the latest wins", async (context) => {
  const { page, daemon, visit } = await standIn(context);
  const outcome = () => page.locator(".outcome").textContent();
  const steps = () => page.evaluate(() => history.length);
  await visit();
  const before = await steps();
  await field(page, "Requests a second").fill("-1");
  await expect.poll(outcome).toBe("Requests a second: expected a number from 0 to 1000000");
  await field(page, "Requests a second").fill("50");
  await field(page, "Replicas").fill("");
  await expect.poll(outcome).toBe("Replicas: expected a whole number from 1 to 10000");
  expect(await page.locator('label:has([aria-invalid="true"])').textContent()).toBe("Replicas ");

  // All but the last question are slow to answer.
  const [received, dropped] = [[], []];
  daemon["what-if"] = async (query, response) => {
    const replicas = Number(query.get("replicas"));
    received.push(replicas);
    if (replicas < 8) await once(response, "close").then(() => dropped.push(replicas));
    return answerTo(query);
  };
  const slider = page.getByRole("slider", { name: "Replicas" });
  for (const replicas of [2, 3, 4, 6, 7, 8]) {
    await slider.fill(String(replicas));
    await expect.poll(() => received.at(-1)).toBe(replicas);
  }
  await expect.poll(outcome).toContain("A steady 50/s on 8 replicas, once settled");
  await expect.poll(() => dropped).toEqual([2, 3, 4, 6, 7]);
  expect([await steps(), await fragmentOf(page)]).toEqual([before + 1, "#target=app&rate=50&replicas=8"]);
});
