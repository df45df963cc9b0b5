import { once } from "node:events";
import { cpSync, readdirSync, rmSync, statSync, writeFileSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { PbfReader, PbfWriter } from "pbf";
import { expect, onTestFinished, test } from "vitest";
import { CallStore } from "../../src/provider/async/store.ts";
import { clientOf, localPlatform, PASSWORD, soon, TINY_FUNCTION, tinyFolder } from "../adapters/platforms/support.js";
import { fuzzyscale } from "../support/cli.js";
import { scratch } from "../support/files.js";
import { LOOPBACK, server } from "../support/servers.js";
import { seriesIn } from "./router-support.js";

async function callbacks(status = 200) {
  const results = [];
  const { url } = await server(async (request, response) => {
    results.push({ headers: request.headers, body: await text(request) });
    response.writeHead(status).end();
  });
  return { url, results, paths: () => results.map(({ body }) => JSON.parse(body).url) };
}

async function queued({ directory = scratch(), limits, router } = {}) {
  const warnings = [];
  const log = { warn: (...parts) => warnings.push(parts.at(-1)) };
  const queue = { directory, address: LOOPBACK, limits: { retryAfter: 0.01, ...limits } };
  const local = await localPlatform({ queue, log, limits: router });
  const back = await callbacks();
  const { url } = local.platform;
  return {
    ...local,
    ...back,
    directory,
    warnings,
    stored: () => readdirSync(directory).filter((file) => file.endsWith(".json")),
    post: (path = "", { name = "tiny", headers, body } = {}) =>
      fetch(`${url}/async-function/${name}${path}`, {
        method: "POST",
        body,
        headers: { "x-callback-url": back.url, ...headers },
      }),
    series: async (series, labels) =>
      seriesIn(await (await fetch(`${url}/metrics`)).text(), series, { function_name: "tiny", ...labels }),
  };
}

test("an async call reaches the function whole, and its result the callback, with the queue worker's headers", async () => {
  const { start, post, results, stored } = await queued();
  await start(1);
  const body = "ü".repeat(200_000);
  const accepted = await post("/a/b%2F?x=1", { body, headers: { "x-car": "7" } });
  expect(accepted.status).toBe(202);
  await expect.poll(() => results).toHaveLength(1);
  const callId = accepted.headers.get("x-call-id");
  expect(JSON.parse(results[0].body)).toMatchObject({
    url: "/a/b%2F?x=1",
    method: "POST",
    body,
    headers: { "x-car": "7", "x-call-id": callId },
  });
  expect(results[0].headers).toMatchObject({
    "x-call-id": callId,
    "x-function-name": "tiny",
    "x-function-status": "200",
    "x-duration-seconds": expect.stringMatching(/^\d+\.\d{6}$/),
    "x-from": "tiny",
  });
  await expect.poll(stored).toEqual([]);
});

test.for([
  [{}, 1],
  [{ max_inflight: "3" }, 3],
])("the calls in flight grow with the replicas, and the rest is load and backlog: %o", async ([env, each]) => {
  const { start, scale, post, pids, touch, results, series } = await queued();
  await start(1, env);
  for (let call = 0; call < 12; call++) await post("/hold");
  await expect.poll(() => pids("holding")).toHaveLength(each);
  expect(await series("arrivals_total")).toBe(12);
  expect([await series("backlog"), await series("queued")]).toEqual([12 - each, 12 - each]);
  await scale(3);
  await expect.poll(() => pids("holding")).toHaveLength(3 * each);
  expect(new Set(pids("holding")).size).toBe(3);
  // Those that leave finish what they have.
  await scale(1);
  touch("release");
  await expect.poll(() => results).toHaveLength(12);
  expect(pids("holding")).toHaveLength(12);
  expect(await series("calls_total", { outcome: "ok" })).toBe(12);
  expect(await series("arrivals_total")).toBe(12);
});

test("a call's latency covers its wait, and another function's backlog adds nothing to it", async () => {
  const { start, gateway, spec, platform, post, touch, pids, results, series } = await queued();
  await start(1);
  await gateway.deploy(spec({}, { service: "other" }), soon());
  await expect.poll(() => platform.replicas("other").ready).toBe(1);
  for (const path of ["/hold", "/second"]) await post(path);
  await expect.poll(() => pids("holding")).toHaveLength(1);
  const began = performance.now();
  await post("/wait/300", { name: "other" });
  await expect.poll(() => results).toHaveLength(1);
  const waited = (performance.now() - began) / 1000;
  touch("release");
  await expect.poll(() => results).toHaveLength(3);
  expect(await series("wait_seconds_sum")).toBeGreaterThan(waited);
  expect(await series("wait_seconds_sum", { function_name: "other" })).toBeLessThan(waited - 0.3);
});

test("a full queue refuses new calls, keeps the old ones, and leaves other functions their room", async () => {
  const { start, gateway, spec, post, touch, paths, series } = await queued({ limits: { calls: 3 } });
  await start(1);
  await gateway.deploy(spec({}, { service: "other" }), soon());
  for (const path of ["/hold", "/2", "/3"]) expect((await post(path)).status).toBe(202);
  const refused = await post("/4");
  expect([refused.status, refused.headers.get("retry-after"), await refused.text()]).toEqual([
    503,
    "1",
    "the queue of tiny is full; try again later\n",
  ]);
  expect(await series("calls_total", { outcome: "refused" })).toBe(1);
  expect((await post("/other", { name: "other" })).status).toBe(202);
  await expect.poll(paths).toEqual(["/other"]);
  touch("release");
  await expect.poll(() => paths().sort()).toEqual(["/2", "/3", "/hold", "/other"]);
  await expect.poll(async () => (await post("/5")).status).toBe(202);
});

test("a call wakes a function at zero, and outlasts any wait for a replica", async () => {
  const { gateway, spec, post, touch, platform, paths } = await queued({
    router: { waitSeconds: 0.01 },
    limits: { retryAfter: 0 },
  });
  await gateway.deploy(spec({ readyWhen: "go" }, { labels: { "com.openfaas.scale.min": "0" } }), soon());
  await post("/first");
  await expect.poll(() => platform.replicas("tiny").replicas).toBe(1);
  // Far more waits than a replica may refuse a call.
  await sleep(600);
  touch("go");
  await expect.poll(paths).toEqual(["/first"]);
});

test("a call that replicas refuse is sent ten times, counts once, and then tells its callback", async () => {
  const { start, post, results, series } = await queued();
  await start(1);
  await post("/busy");
  await post("/next");
  await expect.poll(() => results.map(({ headers }) => headers["x-function-status"]).sort()).toEqual(["200", "429"]);
  expect([await series("arrivals_total"), await series("calls_total", { outcome: "refused" })]).toEqual([2, 1]);
});

test("a call whose replica dies runs again, but one that kills each is given up, and both are told", async () => {
  const { start, post, pids, touch, results, warnings } = await queued();
  await start(1);
  await post("/hold");
  await expect.poll(() => pids("holding")).toHaveLength(1);
  process.kill(pids("holding")[0], "SIGKILL");
  touch("release");
  await post("/crash");
  await expect
    .poll(() => results.map(({ headers }) => headers["x-function-status"]), { timeout: 40_000 })
    .toEqual(["200", "502"]);
  expect(warnings).toContain("an async call to tiny has failed for good, with HTTP 502");
});

test("a call that waits for another try holds no other up, nor does one whose file was removed", async () => {
  const { start, post, touch, paths, stored, directory } = await queued({ limits: { retryAfter: 600 } });
  await start(1);
  for (const path of ["/hold", "/busy", "/purged", "/next"]) await post(path);
  rmSync(join(directory, stored().sort()[2]));
  touch("release");
  await expect.poll(() => paths().sort()).toEqual(["/hold", "/next"]);
});

test("large calls run only as many at once as fit in memory", async () => {
  const { start, post, pids, touch, results, series } = await queued();
  await start(1, { max_inflight: "20" });
  for (let call = 0; call < 12; call++) await post("/hold", { body: "x".repeat(750_000) });
  await expect.poll(() => pids("holding")).toHaveLength(8);
  expect(await series("backlog")).toBe(4);
  touch("release");
  await expect.poll(() => results).toHaveLength(12);
});

test("a callback that fails is logged without its secret, and holds nothing up", async () => {
  const { start, post, paths, warnings, stored } = await queued();
  const broken = await callbacks(500);
  await start(1);
  await post("/1", { headers: { "x-callback-url": `${broken.url}/?token=hush` } });
  await post("/2");
  await expect.poll(paths).toEqual(["/2"]);
  await expect.poll(stored).toEqual([]);
  expect(warnings).toEqual([expect.stringMatching(/^the result of tiny did not reach .*: it answered HTTP 500$/)]);
  expect(warnings[0]).not.toContain("hush");
});

test("what cannot be delivered is refused at once", async () => {
  const { start, post, platform, stored } = await queued();
  await start(1);
  const refusals = [
    [await post("", { name: "tinny" }), 404, 'no function "tinny"'],
    [await post("", { headers: { "x-callback-url": "file:///etc/passwd" } }), 400, "X-Callback-Url"],
    [await post("", { body: "x".repeat(900_000) }), 413, "larger than 1 MiB"],
    [await fetch(`${platform.url}/async-function/tiny`), 405, "not allowed"],
  ];
  for (const [reply, status, cause] of refusals)
    expect([reply.status, await reply.text()]).toEqual([status, expect.stringContaining(cause)]);
  expect(stored()).toEqual([]);
});

test("a successor takes calls at once, and runs them in their order after those that were left, each once", async () => {
  const first = await queued();
  await first.start(1);
  for (const path of ["/hold", "/2", "/3"]) await first.post(path);
  await expect.poll(() => first.pids("holding")).toHaveLength(1);
  expect(statSync(join(first.directory, first.stored()[0])).mode & 0o777).toBe(0o600);
  // What a power cut leaves of a call that was never accepted.
  writeFileSync(join(first.directory, first.stored()[0].replace(/^\d+/, "0".repeat(15))), '{"version":1,"na');

  const second = await queued({ directory: first.directory });
  await second.start(1);
  expect((await second.post("/4", { headers: { "x-callback-url": first.url } })).status).toBe(202);
  const closing = first.platform.close();
  first.touch("release");
  await closing;
  await expect.poll(second.stored).toEqual([]);
  expect(first.paths()).toEqual(["/hold", "/2", "/3", "/4"]);
  expect(second.pids("holding")).toEqual([]);
});

test("accepted calls survive a kill of the provider", async () => {
  const [directory, back] = [scratch(), await callbacks()];
  const { spec, touch } = tinyFolder();
  async function startProvider() {
    const flags = [
      "--listen",
      "127.0.0.1:0",
      "--queue",
      directory,
      "--image",
      `tiny=${process.execPath} ${TINY_FUNCTION}`,
    ];
    const child = fuzzyscale(["local", ...flags], { env: { FUZZYSCALE_GATEWAY_PASSWORD: PASSWORD } });
    const url = String((await once(child.stdout, "data"))[0]).trim();
    await clientOf(url).deploy(spec(), soon());
    return { child, url };
  }
  const { child, url } = await startProvider();
  for (const path of ["/hold", "/2", "/3"])
    await fetch(`${url}/async-function/tiny${path}`, { method: "POST", headers: { "x-callback-url": back.url } });
  child.kill("SIGKILL");
  await child;
  touch("release");
  await startProvider();
  await expect.poll(() => back.paths().sort()).toEqual(["/2", "/3", "/hold"]);
});

/** Speaks as gateway 0.25 does, through stan.go. */
async function gatewayAt(port) {
  const socket = connect(port, "127.0.0.1");
  onTestFinished(() => socket.destroy());
  let heard = "";
  socket.setEncoding("latin1").on("data", (chunk) => {
    heard += chunk;
  });
  async function ask(subject, inbox, id, payload) {
    heard = "";
    const bytes = Buffer.concat([
      Buffer.from(`PUB ${subject} ${inbox} ${payload.length}\r\n`),
      payload,
      Buffer.from("\r\n"),
    ]);
    // A command may be cut anywhere.
    for (const part of [bytes.subarray(0, 7), bytes.subarray(7, -1), bytes.subarray(-1)])
      await new Promise((resolve) => socket.write(part, resolve));
    await expect.poll(() => heard).toMatch(new RegExp(`^MSG ${inbox} ${id} \\d+\r\n.*\r\n$`, "s"));
    const answer = Buffer.from(heard.slice(heard.indexOf("\n") + 1, -2), "latin1");
    return new PbfReader(answer).readFields(
      (tag, fields, reader) => Object.assign(fields, { [tag]: reader.readString() }),
      {},
    );
  }
  socket.write('CONNECT {"verbose":false}\r\nPING\r\nSUB _INBOX.a.*  1\r\nSUB _STAN.acks.b  2\r\n');
  await expect.poll(() => heard).toMatch(/^INFO \{.*"max_payload":1048576\}\r\nPONG\r\n$/);
  const { 1: prefix } = await ask("_STAN.discover.faas-cluster", "_INBOX.a.x", 1, Buffer.alloc(0));
  return async (request) => {
    const message = new PbfWriter();
    message.writeStringField(1, "gateway");
    message.writeStringField(2, "guid");
    const whole = { Header: {}, Host: "pi:8080", Body: null, Path: "", QueryString: "", Function: "tiny", ...request };
    message.writeBytesField(5, Buffer.from(JSON.stringify(whole)));
    const { 1: guid, 2: error } = await ask(`${prefix}.faas-request`, "_STAN.acks.b", 2, message.finish());
    return { guid, error };
  };
}

test("a gateway publishes to it as to NATS Streaming, and is told of a refusal", async () => {
  const { start, platform, url, results } = await queued();
  await start(1);
  const publish = await gatewayAt(platform.natsPort);
  const Header = { "X-Callback-Url": [url], "X-Call-Id": ["7"], "X-Name": ["Zoë"], "Content-Length": ["2"] };
  const call = { Function: "tiny.openfaas-fn", Path: "/a b/ü?%", QueryString: "x=%20", Body: btoa("hi"), Header };
  expect(await publish(call)).toEqual({ guid: "guid", error: "" });
  await expect.poll(() => results).toHaveLength(1);
  expect(JSON.parse(results[0].body)).toMatchObject({
    url: "/a%20b/%C3%BC%3F%25?x=%20",
    body: "hi",
    headers: { host: "pi:8080", "x-call-id": "7", "x-name": Buffer.from("Zoë").toString("latin1") },
  });
  // The function's own server refuses so long a head, and that is the call's result.
  await publish({ Header: { ...Header, Cookie: ["x".repeat(40_000)] } });
  await expect.poll(() => results[1]?.headers["x-function-status"]).toBe("431");
  expect((await publish({ Function: "tinny" })).error).toBe('there is no function "tinny"');
  expect((await publish({ Header: { A: ["b\r\nc: d"] } })).error).toContain("not valid in HTTP");
});

test("the gateway's port needs a queue", async () => {
  const { exitCode, stderr } = await fuzzyscale(["local", "--listen", "127.0.0.1:0", "--queue-listen", "127.0.0.1:0"], {
    env: { FUZZYSCALE_GATEWAY_PASSWORD: "any" },
  });
  expect([exitCode, stderr]).toEqual([2, expect.stringContaining("--queue-listen needs --queue")]);
});

test("a call that was stored in version 1 is found and read", async () => {
  const directory = scratch();
  cpSync("test/fixtures/queue-v1", directory, { recursive: true });
  const store = await CallStore.open(directory);
  const [entry] = await store.list(() => false);
  expect(entry.name).toBe("resize");
  expect(await store.read(entry)).toMatchObject({
    path: "/small?q=1",
    headers: { "x-call-id": ["a"] },
    body: btoa("photo"),
  });
});
