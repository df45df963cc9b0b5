import { expect, test } from "vitest";
import { fuzzyscale } from "../support/cli.js";
import { scratchFile } from "../support/files.js";

const trace = (counts) =>
  scratchFile("t.csv", `timestamp,count\n${counts.map((count, i) => `${10 * i},${count}\n`).join("")}`);

test("a trace gives its statistics and three sets", async () => {
  const file = trace([20, 40, 40, "", 40, 50, 50, 70, 90]);
  expect(JSON.parse((await fuzzyscale(["calibrate", "--trace", file, "--json"])).stdout)).toEqual({
    samples: 8,
    step: 10,
    median: 4.5,
    stddev: 2,
    max: 9,
    sets: { low: { mean: 0.5, sigma: 2 }, average: { mean: 4.5, sigma: 2 }, high: { mean: 8.5, sigma: 2 } },
  });
  expect((await fuzzyscale(["calibrate", "--trace", file])).stdout).toMatch(
    /^history +80 s \(8 samples, 10 s apart\)$/m,
  );
});

test("flat load gets the safe default, and says so", async () => {
  const { stdout, stderr } = await fuzzyscale(["calibrate", "--trace", trace([80, 80, 80]), "--json"]);
  expect(JSON.parse(stdout)).toMatchObject({ stddev: 0, sets: { high: { mean: 16, sigma: 4 } } });
  expect(stderr).toContain("safe default");
});
