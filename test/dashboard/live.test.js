import { expect, test } from "vitest";
import { fuzzyscale, stderrOf } from "../support/cli.js";
import { barriersOn, figureOf, overflowOf, PHONE, startBrowser } from "./support.js";

const patiently = { timeout: 40_000 };

test("during a demo the page shows replicas change, explains a decision and answers a what-if", {
  timeout: 150_000,
}, async (context) => {
  const { page, problems, open } = await startBrowser(context);
  const demo = fuzzyscale(["demo", "--duration", "1m", "--policy", "predictive"]);
  const shown = stderrOf(demo);
  await expect.poll(shown, patiently).toMatch(/Dashboard: \S+\n/);
  const sizes = [];
  page.on("response", (response) => response.request().resourceType() === "fetch" || sizes.push(response.body()));
  await open(/Dashboard: (\S+)/.exec(shown())[1]);

  const counts = new Set();
  const countsSeen = async () => counts.add(await figureOf(page, "Replicas").textContent()).size;
  await expect.poll(countsSeen, patiently).toBeGreaterThanOrEqual(3);
  expect((await Promise.all(sizes)).map(({ length }) => length).reduce((a, b) => a + b)).toBeLessThan(200_000);
  await expect
    .poll(() => page.locator("figure", { hasText: "arrivals" }).textContent())
    .toMatch(/forecast .+ to .+\/s/);
  await expect.poll(() => page.locator(".nodes").textContent()).toMatch(/local.*CPU\d+\s%/);

  // By keyboard alone, and while the list goes on growing.
  const decisions = page.locator(".decisions button");
  await decisions.first().focus();
  await page.keyboard.press("End");
  const [, from, to] = /(\d) → (\d)/.exec(await page.locator(":focus").textContent());
  await page.keyboard.press("Enter");
  await expect
    .poll(() => page.getByRole("dialog").textContent())
    .toMatch(new RegExp(`from ${from} to ${to} replica.*What was seen.*proposed.*guard.*predicted.*then happened`));
  expect(await barriersOn(page)).toEqual([]);
  await page.keyboard.press("Escape");
  await expect.poll(() => page.locator(":focus").textContent()).toContain(`${from} → ${to}`);

  // A replica serves 20 a second.
  const outcome = () => page.locator(".outcome").textContent();
  await page.keyboard.press("Tab");
  await page.keyboard.type("65");
  await page.getByRole("spinbutton", { name: "Replicas" }).fill("3");
  await expect.poll(outcome).toMatch(/overload A steady 65\/s on 3 replicas.*fewest that hold the objective: [45]\./);
  await page.getByRole("slider", { name: "Replicas" }).press("End");
  await expect.poll(outcome).toMatch(/holds A steady 65\/s on 8 replicas, once settled: \d+(\.\d)?\sms on average/);

  await page.setViewportSize(PHONE);
  await expect.poll(() => overflowOf(page)).toBe(0);
  expect(await page.locator(".top").textContent()).toContain("live");
  demo.kill("SIGINT");
  await expect.poll(() => page.locator(".top").textContent()).toMatch(/stale.*does not answer.*figures are .* old/);
  expect(problems).toEqual([]);
});
