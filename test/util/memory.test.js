import { setFlagsFromString } from "node:v8";
import { expect, onTestFinished, test, vi } from "vitest";
import { keepHeapSmallAndCode } from "../../src/util/memory.ts";

vi.mock("node:v8");

test("size comes before speed only once the process nears its container's limit", () => {
  vi.useFakeTimers();
  onTestFinished(() => vi.useRealTimers());
  const rss = vi.spyOn(process.memoryUsage, "rss").mockReturnValue(100 * 2 ** 20);
  keepHeapSmallAndCode();
  vi.advanceTimersByTime(60_000);
  expect(setFlagsFromString).not.toHaveBeenCalledWith("--optimize-for-size");

  rss.mockReturnValue(120 * 2 ** 20);
  vi.advanceTimersByTime(5000);
  expect(setFlagsFromString).toHaveBeenLastCalledWith("--optimize-for-size");
  expect(vi.getTimerCount()).toBe(0);
});
