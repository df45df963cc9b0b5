import { createInterface } from "node:readline";
import { expect, test } from "vitest";
import { fuzzyscale } from "../support/cli.js";
import { scratch } from "../support/files.js";

const FILES = {
  "app.yml": `interval: 2s
targets:
  - name: app
    policy: fuzzy
    routing: round-robin
    slo: { latency: 2s, attainment: 0.99 }
    replicas: { min: 1, max: 21 }
    fuzzy: { adjustmentFactor: 0.1 }
`,
  "history.csv": "timestamp,rate\n0,40\n60,60\n",
};
const ARGS = ["decide", "--config", "app.yml", "--history", "history.csv"];
const line = (time, app) => JSON.stringify({ time, targets: { app } });

async function answersTo(lines) {
  const { stdout, exitCode } = await fuzzyscale(ARGS, { cwd: scratch(FILES), input: lines.join("\n") });
  expect(exitCode).toBe(0);
  return stdout.split("\n").map((answer) => JSON.parse(answer));
}

test("each line is answered at once, before the next is sent", async () => {
  const child = fuzzyscale(ARGS, { cwd: scratch(FILES) });
  const answers = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  child.stdin.write(`${line(100, { rate: 60, replicas: 1, ready: 1, meanLatency: null })}\n`);
  expect(JSON.parse((await answers.next()).value)).toMatchObject({
    time: 100,
    targets: { app: { replicas: 14, reason: "60/s is average load and calls for 14 replicas" } },
  });
  child.stdin.end(`${line(102)}\n`);
  expect(JSON.parse((await answers.next()).value).targets.app.replicas).toBe(14);
});

test("a malformed line is answered with an error and changes nothing", async () => {
  const good = Array.from({ length: 40 }, (_, i) => line(2 * i, { rate: 30 + i, meanLatency: 3 }));
  const bad = [
    "",
    "{",
    "[]",
    "null",
    '{"targets":{}}',
    line("noon", {}),
    line(1e9, { rate: -1 }),
    line(1e9, { rate: "9" }),
    line(1e9, 7),
  ];
  const answers = await answersTo([...good.slice(0, 20), ...bad, ...good.slice(20)]);
  const errors = answers.splice(20, bad.length);
  expect(errors).toEqual(bad.map(() => ({ error: expect.any(String) })));
  expect(errors[6].error).toContain("targets.app.rate");
  expect(answers).toEqual(await answersTo(good));
});
