import { readFileSync } from "node:fs";
import { expect, onTestFinished, test, vi } from "vitest";
import { bundledFunction } from "../../src/provider/local/platform.ts";
import { packagePath } from "../../src/util/files.ts";
import { isRunning, localPlatform, PASSWORD, soon } from "../adapters/platforms/support.js";

function manage({ url }, method, path, body, login = `admin:${PASSWORD}`) {
  const headers = login ? { authorization: `Basic ${btoa(login)}` } : {};
  return fetch(`${url}/system/${path}`, { method, headers, body: body?.trim ? body : JSON.stringify(body) });
}

const scrape = async ({ url }) => (await fetch(`${url}/metrics`)).text();

test("a call reaches the replica whole, and its reply comes back whole", async () => {
  const { start, call, ask } = await localPlatform();
  await start(1);
  const body = "ü".repeat(300_000);
  const seen = await ask("/a/b%2F?x=1", { method: "PUT", body, headers: { "x-car": "7" } });
  expect(seen).toMatchObject({ url: "/a/b%2F?x=1", method: "PUT", body, headers: { "x-car": "7" } });
  expect((await ask("?x=1")).url).toBe("/?x=1");
  const busy = await call("/busy");
  expect([busy.status, busy.headers.get("x-from")]).toEqual([429, "tiny"]);
});

test("a replica gets its deployment's environment and not the platform's, but cannot choose its port or host", async () => {
  vi.stubEnv("PARENT_SECRET", "hush");
  onTestFinished(() => vi.unstubAllEnvs());
  const { start, ask, platform } = await localPlatform();
  await start(1, { broker: "theirs", GREETING: "$(echo hi) 'x'", host: "elsewhere", port: "none" });
  const { env } = await ask();
  expect(env).toMatchObject({ broker: "theirs", GREETING: "$(echo hi) 'x'", host: "127.0.0.1" });
  expect(env.gateway_url).toBe(platform.url);
  expect(env).not.toHaveProperty("PARENT_SECRET");
});

test("a deployment may name its own gateway, but not what a replica loads", async () => {
  const { start, ask, warnings } = await localPlatform();
  const loaders = { NODE_OPTIONS: "--require=/nowhere.js", LD_PRELOAD: "/nowhere.so", PATH: "/nowhere" };
  await start(1, { gateway_url: "theirs", ...loaders });
  const { env } = await ask();
  expect(env.gateway_url).toBe("theirs");
  expect(JSON.stringify(env)).not.toContain("/nowhere");
  expect(warnings).toEqual(Object.keys(loaders).map((name) => `tiny may not set "${name}" here; it is left out`));
});

test.for([null, "admin:wrong", `root:${PASSWORD}`])("management refuses the login %s", async (login) => {
  const { platform, spec } = await localPlatform();
  expect((await manage(platform, "POST", "functions", spec(), login)).status).toBe(401);
  expect(await (await manage(platform, "GET", "functions")).json()).toEqual([]);
});

test("a bad request is refused with its cause, and changes nothing", async () => {
  const { platform, start, spec, ask } = await localPlatform();
  await start(1);
  const { pid } = await ask();
  const refusals = [
    ["POST", "functions", "{", 400, "not JSON"],
    ["POST", "functions", spec(), 400, "already exists"],
    ["POST", "functions", spec({}, { service: "../x" }), 400, "service: expected a function name"],
    ["POST", "functions", { service: "other", image: "other", envProcess: "true" }, 400, "no command stands for"],
    ["PUT", "functions", spec({ text: "a\0b" }), 400, "envVars.text"],
    ["PUT", "functions", spec({}, { labels: { "com.openfaas.scale.min": "many" } }), 400, "whole number"],
    ["PUT", "functions", spec({}, { service: "other" }), 404, "no function"],
    ["POST", "scale-function/tiny", {}, 400, "replicas"],
    ...[-1, 2.5, 101].map((replicas) => ["POST", "scale-function/tiny", { replicas }, 400, "from 0 to 100"]),
    ["POST", "scale-function/other", { replicas: 1 }, 404, "no function"],
    ["GET", "scale-function/tiny", undefined, 405, "not allowed"],
    ["DELETE", "functions", { functionName: "other" }, 404, "no function"],
  ];
  for (const [method, path, body, status, cause] of refusals) {
    const reply = await manage(platform, method, path, body);
    expect([reply.status, await reply.text()]).toEqual([status, expect.stringContaining(cause)]);
  }
  expect(await (await manage(platform, "GET", "functions")).json()).toMatchObject([{ name: "tiny", replicas: 1 }]);
  expect((await ask()).pid).toBe(pid);
});

test("a deleted function loses its replicas, its route and its gauge", async () => {
  const { platform, start, call, pids } = await localPlatform();
  await start(1);
  expect(await scrape(platform)).toContain('gateway_service_count{function_name="tiny"} 1');
  expect((await manage(platform, "DELETE", "functions", { functionName: "tiny" })).status).toBe(202);
  expect((await call()).status).toBe(404);
  expect(await scrape(platform)).not.toContain("tiny");
  await platform.close();
  expect(pids("listening").filter(isRunning)).toEqual([]);
});

test("calls are counted when they start and, by status, when they end", async () => {
  const { platform, start, call, ask, pids, touch } = await localPlatform();
  await start(1);
  await ask("/busy");
  const held = ask("/hold");
  await expect.poll(() => pids("holding")).toHaveLength(1);
  expect(await scrape(platform)).toContain('gateway_function_invocation_started{function_name="tiny"} 2');
  expect(await scrape(platform)).not.toContain('code="200"');
  touch("release");
  await held;
  await call("/crash");
  for (const code of [200, 429, 502]) {
    expect(await scrape(platform)).toContain(`_invocation_total{code="${code}",function_name="tiny"} 1`);
  }
});

test("the metrics have the real gateway's names, labels and buckets", async () => {
  const recording = JSON.parse(readFileSync("test/fixtures/recorded/gateway-0.25.4.json", "utf8"));
  const shapes = (lines) =>
    new Set(
      lines
        .filter((line) => line.startsWith("gateway_"))
        .map((line) => `${line.split("{")[0]} ${line.match(/le="[^"]*"|\w+(?==)/g).sort()}`),
    );
  const { platform, start, ask } = await localPlatform();
  await start(1);
  await ask();
  expect(shapes((await scrape(platform)).split("\n"))).toEqual(shapes(recording.metrics.lines));
});

test("nothing can be started while the platform stops", async () => {
  const { platform, start, gateway, touch } = await localPlatform();
  await start(1, { exitWhen: "drained" });
  const closed = platform.close();
  await expect(gateway.scale("tiny", 2, soon())).rejects.toThrow("is unavailable; check that the provider runs");
  touch("drained");
  await closed;
  expect(platform.replicas("tiny").replicas).toBe(0);
});

test.for([
  ["fuzzyscale-gatherer", "gatherer"],
  ["registry.test:5000/team/fuzzyscale-calc:1.2", "calc"],
  ["fuzzyscale-other", null],
  ["not-fuzzyscale-calc", null],
  ["fuzzyscale-calc/../../cli", null],
])("the image %s stands for the bundled function %s", ([image, name]) => {
  const command = name && [process.execPath, packagePath("dist", "functions", `${name}.mjs`)];
  expect(bundledFunction({ service: "any", image })).toEqual(command);
});

test("logs are lines of JSON, from the tail or followed", async () => {
  const { platform, start, call } = await localPlatform();
  await start(1);
  await call("/crash");
  const last = async () => (await manage(platform, "GET", "logs?name=tiny&tail=1")).text();
  await expect.poll(last).toContain("out of cheese");
  expect(JSON.parse(await last())).toMatchObject({ name: "tiny", text: "out of cheese" });
  const followed = await manage(platform, "GET", `logs?name=tiny&follow=true&tail=-1&since=2999-01-01T00:00:00Z`);
  await call("/crash");
  expect(Buffer.from((await followed.body.getReader().read()).value).toString()).toContain('"text":"noise"');
  expect((await manage(platform, "GET", "logs?name=other")).status).toBe(404);
});

test("a secret reaches the function that names it byte for byte, and is never listed with its value", async () => {
  const { platform, gateway, spec, ask } = await localPlatform();
  const secret = { name: "key", value: "\ufffd", rawValue: Buffer.from([255, 0]).toString("base64") };
  expect((await manage(platform, "POST", "secrets", secret)).status).toBe(202);
  expect((await manage(platform, "POST", "secrets", secret)).status).toBe(409);
  expect((await manage(platform, "POST", "secrets", { ...secret, name: "../key" })).status).toBe(400);
  expect(await (await manage(platform, "GET", "secrets")).json()).toEqual([{ name: "key" }]);
  await gateway.deploy(spec({}, { secrets: ["key"] }), soon());
  const file = `${(await ask()).env.secret_mount_path}/key`;
  expect([...readFileSync(file)]).toEqual([255, 0]);
  await manage(platform, "PUT", "secrets", { name: "key", value: "new" });
  expect(readFileSync(file, "utf8")).toBe("new");
  await manage(platform, "DELETE", "secrets", { name: "key" });
  expect((await manage(platform, "DELETE", "secrets", { name: "key" })).status).toBe(404);
});
