import { readFileSync } from "node:fs";
import { execa } from "execa";
import { expect, test } from "vitest";
import { startBroker } from "../adapters/mqtt/support.js";
import { scrape, startFunction } from "../functions/support.js";
import { needProgram } from "../support/needs.js";

test("the manual's device, made of mosquitto_pub and mosquitto_sub, is advised and counted", async (context) => {
  for (const program of ["bash", "mosquitto_pub", "mosquitto_sub"]) needProgram(context, program);
  const { url: mqtt_url, port } = await startBroker(context, "Mosquitto");
  const [metrics] = await Promise.all([
    startFunction("metrics", { mqtt_url }),
    startFunction("gatherer", { mqtt_url, message_cost: "120ms" }),
  ]);
  const [, script] = /```bash\n(.*?)```/s.exec(readFileSync("docs/traffic.md", "utf8"));
  const { stdout } = await execa("bash", ["-c", script, "device", "127.0.0.1", String(port)], { timeout: 25_000 });

  const advice = { action: expect.stringMatching(/^(go|stop)$/), speed: expect.any(Number) };
  expect(stdout.split("\n").map((line) => JSON.parse(line))).toEqual([
    { seq: 1, distance: 338, ...advice },
    { seq: 2, distance: 326, ...advice },
    { seq: 3, distance: 314, ...advice },
  ]);
  await expect
    .poll(() => scrape(metrics))
    .toMatchObject({
      messages_total: 3,
      messages_malformed_total: 0,
      function_invocation_seconds_count: 3,
      message_roundtrip_seconds_count: 2,
      'message_roundtrip_seconds_bucket{le="0.1"}': 0,
      'message_roundtrip_seconds_bucket{le="10"}': 2,
    });
});
