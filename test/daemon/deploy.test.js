import { expect, test } from "vitest";
import { localPlatform, PASSWORD } from "../adapters/platforms/support.js";
import { scratch } from "../support/files.js";
import { runDaemon } from "./support.js";

test("the functions are deployed at the start, and again only when they have changed", async () => {
  const local = await localPlatform();
  const stack = `functions:
  tiny: { image: tiny, environment: { dir: "${local.spec().envVars.dir}", greeting: "\${GREETING}" } }
  other: { image: not-wanted }
`;
  const directory = scratch({ "stack.yml": stack });
  const config = {
    monitor: { type: "scrape", url: `${local.platform.url}/metrics` },
    platform: { type: "openfaas", url: local.platform.url, password: { env: "GATEWAY_PASSWORD" } },
    deploy: { stack: "stack.yml", functions: ["tiny"] },
    targets: [{ name: "tiny", policy: "fuzzy", slo: { latency: 1 }, replicas: { max: 1 } }],
  };
  async function outcomeWith(greeting, flags = []) {
    const daemon = await runDaemon(directory, config, { flags, password: PASSWORD, env: { GREETING: greeting } });
    await daemon.turns(2);
    if (flags.length === 0) await expect.poll(() => daemon.log.some(({ outcome }) => outcome)).toBe(true);
    await daemon.stop();
    return daemon.log.filter(({ outcome }) => outcome).map(({ msg }) => msg);
  }

  expect(await outcomeWith("hello", ["--dry-run"])).toEqual([]);
  expect(await outcomeWith("hello")).toEqual(["tiny: created"]);
  await local.ready(1);
  expect(await outcomeWith("hello")).toEqual(["tiny: unchanged"]);
  expect(local.pids("listening")).toHaveLength(1);
  expect(await outcomeWith("bye")).toEqual(["tiny: updated"]);
  await expect.poll(async () => (await local.ask()).env.greeting).toBe("bye");
});
