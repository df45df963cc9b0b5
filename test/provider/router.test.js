import { once } from "node:events";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test, vi } from "vitest";
import { server } from "../support/servers.js";
import { heldReplica, rawReplica, routed } from "./router-support.js";

const holds = (replica, count) => expect.poll(() => replica.calls.length).toBe(count);

test("a call goes to the replica with the fewest calls in flight, and no limit is assumed", async () => {
  const { add, call, route } = await routed();
  const [busy, fresh] = [await heldReplica(), await heldReplica()];
  await add(busy);
  const calls = Array.from({ length: 5 }, () => call());
  await holds(busy, 5);
  await add(fresh);
  calls.push(...Array.from({ length: 7 }, () => call()));
  await expect.poll(() => [busy.calls.length, fresh.calls.length]).toEqual([6, 6]);
  expect([route.inFlight, route.queued]).toEqual([12, 0]);
  for (const { response } of [...busy.calls, ...fresh.calls]) response.end();
  await Promise.all(calls);
});

test("over a stated limit calls wait in one queue, and the oldest goes to whichever replica is free first", async () => {
  const { add, call, route } = await routed();
  const [slow, quick] = [await heldReplica(), await heldReplica()];
  await add(slow, 1);
  await add(quick, 1);
  const calls = [];
  for (let n = 0; n < 5; n++) {
    calls.push(call(`f/${n}`));
    await expect.poll(() => route.inFlight + route.queued).toBe(n + 1);
  }
  expect(route.queued).toBe(3);
  for (let n = 1; n <= 4; n++) {
    await holds(quick, n);
    quick.calls.at(-1).response.end();
  }
  slow.calls[0].response.end();
  expect(quick.calls.map(({ path }) => path)).toEqual(["/1", "/2", "/3", "/4"]);
  expect((await Promise.all(calls)).map(({ status }) => status)).toEqual([200, 200, 200, 200, 200]);
});

test("a long wait gets 503 with Retry-After", async () => {
  const { call, series } = await routed({ waitSeconds: 0.05 });
  const body = expect.stringContaining("no replica of f had room");
  expect(await call()).toMatchObject({ status: 503, headers: { "retry-after": "1" }, body });
  expect(await series("calls_total", { outcome: "refused" })).toBe(1);
  expect(await series("queued")).toBe(0);
});

test("floods fill their own queues, get 503, and leave room for a quiet function", async () => {
  const { router, route, add, call, open } = await routed({ maxCalls: 12 });
  const flooded = [route, router.open("g", () => {}), router.open("h", () => {})];
  for (const one of flooded) {
    const before = router.arrivals;
    for (let n = 0; n < 20; n++) open(one.name).end();
    await expect.poll(() => router.arrivals).toBe(before + 20);
  }
  expect(flooded.map(({ queued }) => queued)).toEqual([12, 6, 3]);
  expect(await call("f")).toMatchObject({ status: 503, headers: { "retry-after": "1" } });
  const replica = await heldReplica();
  await add(
    replica,
    null,
    router.open("quiet", () => {}),
  );
  const quiet = call("quiet");
  await holds(replica, 1);
  replica.calls[0].response.end();
  expect((await quiet).status).toBe(200);
});

test("queued bodies count against the queue's size", async () => {
  const { router, route, open } = await routed({ maxCalls: 12 });
  for (let n = 0; n < 12; n++) open("f", { method: "POST" }).end(Buffer.alloc(200_000));
  await expect.poll(() => router.arrivals).toBe(12);
  expect(route.queued).toBe(2);
});

test("a caller that leaves the queue frees its place, and its call is never sent", async () => {
  const { route, open, add, call, series } = await routed();
  const gone = open("f/gone").end();
  await expect.poll(() => route.queued).toBe(1);
  gone.destroy();
  await expect.poll(() => route.queued).toBe(0);
  const replica = await heldReplica();
  await add(replica);
  const next = call("f/next");
  await holds(replica, 1);
  replica.calls[0].response.end();
  await next;
  expect(replica.calls.map(({ path }) => path)).toEqual(["/next"]);
  expect(await series("calls_total", { outcome: "abandoned" })).toBe(1);
});

test("a limited replica that works on for a caller who left gets no further call meanwhile", async () => {
  const { route, open, add, call, series } = await routed();
  const replica = await heldReplica();
  await add(replica, 1);
  const gone = open().end();
  await holds(replica, 1);
  gone.destroy();
  await expect.poll(() => series("calls_total", { outcome: "abandoned" })).toBe(1);
  const next = call();
  await expect.poll(() => route.queued).toBe(1);
  replica.calls[0].response.end("for nobody");
  await holds(replica, 2);
  replica.calls[1].response.end("yours");
  expect((await next).body).toBe("yours");
});

test("a call that could not be sent goes to another replica, body and all", async () => {
  const { route, add, call } = await routed();
  const [dead, alive] = [await heldReplica(), await heldReplica()];
  await add(dead);
  await add(alive);
  await dead.close();
  const reply = call("f", { method: "POST", body: "once" });
  await holds(alive, 1);
  alive.calls[0].request.pipe(alive.calls[0].response);
  expect(await reply).toMatchObject({ status: 200, body: "once" });
  expect(route.ready).toBe(1);
});

test.for([
  ["drops the connection", (socket) => socket.destroy(), "dropped"],
  ["speaks no HTTP", (socket) => socket.write("SSH-2.0\r\n"), "not HTTP"],
  [
    "states two lengths",
    (socket) => socket.write("HTTP/1.1 200 OK\r\nContent-Length: 1\r\nContent-Length: 2\r\n"),
    "Content-Length",
  ],
  ["sends a header that cannot be passed on", (socket) => socket.write("HTTP/1.1 200 OK\r\na b: c\r\n\r\n"), "failed"],
  ["never answers", () => {}, "no answer in time"],
])("a call to a replica that %s gets 502, and is not sent twice", async ([, misbehave, cause]) => {
  const { route, add, call, series } = await routed({ callSeconds: 0.3 });
  const other = await heldReplica();
  await add(await rawReplica(misbehave));
  await add(other);
  expect(await call()).toMatchObject({ status: 502, body: expect.stringContaining(cause) });
  expect(other.calls).toEqual([]);
  expect([route.inFlight, await series("calls_total", { outcome: "failed" })]).toEqual([0, 1]);
});

test("a server that answers only once on a connection, without saying so, loses no queued call", async () => {
  const { add, call } = await routed();
  const replica = await server((request, response) => {
    if (request.socket.hasAnswered) return request.socket.destroy();
    request.socket.hasAnswered = true;
    response.end();
  });
  await add({ port: Number(new URL(replica.url).port) }, 1);
  const replies = await Promise.all(Array.from({ length: 6 }, () => call()));
  expect(replies.map(({ status }) => status)).toEqual(Array(6).fill(200));
});

test("a server that keeps connections open gets one call after another on the same one", async () => {
  const { route, add, call } = await routed();
  const replica = await heldReplica();
  await add(replica, 1);
  const replies = [call(), call()];
  await expect.poll(() => route.queued).toBe(1);
  for (const n of [1, 2]) {
    await holds(replica, n);
    replica.calls.at(-1).response.end();
  }
  await Promise.all(replies);
  expect(replica.calls[1].request.socket).toBe(replica.calls[0].request.socket);
});

test("a replica whose health route never ends its reply gets calls all the same", async () => {
  const { add, call } = await routed();
  const replica = await server(({ url }, response) => (url === "/_/health" ? response.write("ok") : response.end()));
  await add({ port: Number(new URL(replica.url).port) });
  expect((await call()).status).toBe(200);
});

test("a replica that fails at once does not empty the queue, unless all of them fail", async () => {
  const { route, add, call } = await routed();
  const good = await heldReplica();
  const upstream = await add(good, 1);
  const calls = Array.from({ length: 30 }, () => call());
  await expect.poll(() => route.queued).toBe(29);
  const failing = await add(await rawReplica((socket) => socket.end("HTTP/1.0 500 x\r\n\r\n")), 1);
  await expect.poll(() => failing.isResting).toBe(true);
  // It rests for ever longer, so even a slow machine gets here with few calls lost.
  expect(route.queued).toBeGreaterThan(20);
  route.retire(upstream);
  good.calls[0].response.end();
  expect((await Promise.all(calls)).filter(({ status }) => status === 500)).toHaveLength(29);
});

test("half a reply does not look whole", async () => {
  const { add, call } = await routed();
  await add(
    await rawReplica((socket) => socket.end("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n4\r\nhalf\r\n")),
  );
  await expect(call()).rejects.toThrow(/aborted|hang up/);
});

test("bytes after a reply never reach the next caller", async () => {
  const { add, call } = await routed();
  const reply = (body) => `HTTP/1.1 200 OK\r\nContent-Length: ${body.length}\r\n\r\n${body}`;
  await add(await rawReplica((socket, head) => socket.write(reply(head.split(" ")[1]) + reply("stray"))));
  expect([(await call("f/1")).body, (await call("f/2")).body]).toEqual(["/1", "/2"]);
});

test("bodies stream both ways while the call is open", async () => {
  const { add, open } = await routed();
  const replica = await heldReplica();
  await add(replica);
  const caller = open("f", { method: "POST" });
  caller.write("ping");
  await holds(replica, 1);
  const { request, response } = replica.calls[0];
  expect(String(await once(request, "data"))).toBe("ping");
  response.write("pong");
  const [reply] = await once(caller, "response");
  expect(String(await once(reply, "data"))).toBe("pong");
  caller.destroy();
  await once(response, "close");
});

test.for(["caller", "replica"])("a %s that does not read holds the other side back", async (slow) => {
  const { add, open } = await routed();
  const replica = await heldReplica();
  await add(replica);
  const caller = open("f", { method: "POST" }).on("response", () => {});
  caller.write("x");
  await holds(replica, 1);
  const writer = slow === "caller" ? replica.calls[0].response : caller;
  const megabyte = Buffer.alloc(2 ** 20);
  let written = 0;
  do writer.write(megabyte);
  while (++written < 200 && (await Promise.race([once(writer, "drain"), sleep(300, false)])));
  // The kernel's buffers take some megabytes.
  expect(written).toBeLessThan(50);
});

test("a retired replica gets no new call, and is waited for until its own are answered", async () => {
  const { route, add, call } = await routed();
  const replica = await heldReplica();
  const upstream = await add(replica);
  const running = call();
  await holds(replica, 1);
  let isDrained = false;
  const drained = route.retire(upstream).then(() => (isDrained = true));
  const later = call();
  await expect.poll(() => route.queued).toBe(1);
  expect(isDrained).toBe(false);
  replica.calls[0].response.end();
  await drained;
  route.refuseAll("stopping");
  expect([(await running).status, (await later).status, replica.calls.length]).toEqual([200, 503, 1]);
});

test("only deployed functions are relayed, with or without a namespace", async () => {
  const { add, call, series } = await routed();
  await add(await rawReplica((socket, head) => socket.end(`HTTP/1.0 200 OK\r\n\r\n${head.split(" ")[1]}`)));
  expect((await call("f.openfaas-fn/a?b")).body).toBe("/a?b");
  for (const name of ["localhost", "127.0.0.1", "", "__proto__"]) expect((await call(name)).status).toBe(404);
  expect(await series("arrivals_total", { function_name: "localhost" })).toBeUndefined();
});

test("each call has one outcome, and is late at its function's own objective", async () => {
  const { route, add, call, series } = await routed();
  expect([await series("arrivals_total"), await series("late_total")]).toEqual([0, 0]);
  await add(
    await rawReplica((socket, head) => setTimeout(() => socket.end(`HTTP/1.0 ${head.slice(5, 8)} x\r\n\r\n`), 20)),
  );
  route.objectives.labelled = 3600;
  for (const status of [200, 404, 429, 500, 503]) await call(`f/${status}`);
  await call("f/_/health");
  const outcomes = await Promise.all(["ok", "error", "refused"].map((outcome) => series("calls_total", { outcome })));
  expect(outcomes).toEqual([2, 1, 2]);
  expect([await series("arrivals_total"), await series("late_total"), await series("slow_total")]).toEqual([5, 3, 0]);
  expect(await series("latency_seconds_count")).toBe(3);

  route.objectives.sent = 0.001;
  await call("f/200");
  expect([await series("late_total"), await series("slow_total"), await series("objective_seconds")]).toEqual([
    4, 1, 0.001,
  ]);
});

test("time in the queue is wait, and time at the replica is service", async () => {
  const { route, add, call, series } = await routed();
  const replica = await heldReplica();
  const began = performance.now();
  const reply = call();
  await expect.poll(() => route.queued).toBe(1);
  await sleep(200);
  await add(replica);
  await holds(replica, 1);
  await sleep(100);
  replica.calls[0].response.end();
  await reply;
  const [wait, service] = [await series("wait_seconds_sum"), await series("service_seconds_sum")];
  expect(wait).toBeGreaterThan(0.19);
  expect(service).toBeGreaterThan(0.09);
  expect(wait + service).toBeLessThan((performance.now() - began) / 1000);
  expect(await series("latency_seconds_sum")).toBeCloseTo(wait + service, 6);
});

test("a header keeps its bytes when the head comes before the body", async () => {
  const { add, open } = await routed();
  await add(await rawReplica((socket) => socket.write("HTTP/1.1 200 OK\r\nx-file: größe.csv\r\n\r\n")));
  const [reply] = await once(open().end(), "response");
  expect(Buffer.from(reply.headers["x-file"], "latin1").toString()).toBe("größe.csv");
});

test("checks of a function's health are not in flight or queued, and do not wake it", async () => {
  const { router, add, call, series } = await routed();
  const wake = vi.fn();
  const route = router.open("asleep", wake);
  for (const path of ["health", "ready", "health?probe"]) expect((await call(`asleep/_/${path}`)).status).toBe(503);

  const replica = await heldReplica();
  const upstream = await add(replica, 1, route);
  const checks = [call("asleep/_/ready"), call("asleep/_/ready")];
  await expect.poll(() => [router.arrivals, replica.calls.length]).toEqual([5, 1]);
  const figures = ["in_flight", "queued", "arrivals_total"].map((name) => series(name, { function_name: "asleep" }));
  expect(await Promise.all(figures)).toEqual([0, 0, 0]);
  replica.calls[0].response.end();
  await route.retire(upstream);
  route.close();
  await Promise.all(checks);
  expect(wake).not.toHaveBeenCalled();
});

/** of-watchdog 0.11.6 in HTTP mode, whose child echoes once it `listens`, and drops what comes to `/panic`. */
async function watchdog() {
  const state = { listens: false, declined: 0, paths: [], seconds: "0.000309" };
  const { url } = await server((request, response) => {
    if (request.url === "/_/health") return response.end("OK");
    state.paths.push(request.url);
    if (state.listens && request.url !== "/panic") return void request.pipe(response);
    state.declined++;
    response.writeHead(500, { "X-Duration-Seconds": state.seconds, "X-Openfaas-Internal": "of-watchdog" }).end();
  });
  return Object.assign(state, { port: Number(new URL(url).port) });
}

test("calls that a watchdog turns away before its child listens are answered whole once it does", async () => {
  const { add, call, open, series } = await routed();
  const replica = await watchdog();
  await add(replica);
  await call("f/_/health");
  const body = "0123456789".repeat(6000);
  const calls = [call(), call("f", { method: "POST", body })];
  const streamed = open("f", { method: "POST" });
  streamed.write("before, ");
  await expect.poll(() => replica.declined).toBeGreaterThan(5);
  replica.listens = true;
  const [reply] = await once(streamed.end("after"), "response");
  expect(await text(reply)).toBe("before, after");
  expect(await Promise.all(calls)).toMatchObject([{ status: 200 }, { status: 200, body }]);
  expect([await series("calls_total", { outcome: "ok" }), await series("arrivals_total")]).toEqual([3, 3]);

  // A child that has served may have had the call, which must not run twice.
  Object.assign(replica, { listens: false, declined: 0 });
  expect([(await call()).status, replica.declined]).toEqual([500, 1]);
});

test("a POST that a new replica's function drops is not sent again, and holds up no other call", async () => {
  const { add, call, series } = await routed();
  const replica = Object.assign(await watchdog(), { listens: true });
  await add(replica, 1);
  const calls = [call("f/panic", { method: "POST", body: "x" })];
  await expect.poll(() => replica.declined).toBe(1);
  calls.push(call("f", { method: "POST", body: "y" }));
  expect(await Promise.all(calls)).toMatchObject([{ status: 500 }, { status: 200, body: "y" }]);
  expect([replica.declined, await series("calls_total", { outcome: "error" })]).toEqual([1, 1]);
});

test("a check of a function's health goes before its backlog", async () => {
  const { route, add, call } = await routed();
  const replica = await heldReplica();
  await add(replica, 1);
  const take = vi.spyOn(route, "take");
  const calls = [call(), call(), call()];
  await expect.poll(() => route.queued).toBe(2);
  const check = call("f/_/health");
  await expect.poll(() => take).toHaveBeenCalledTimes(4);
  replica.calls[0].response.end();
  expect((await check).status).toBe(200);
  await holds(replica, 2);
  route.refuseAll("over");
  replica.calls[1].response.end();
  await Promise.all(calls);
});

test("a call to a watchdog whose child never listens waits no longer than any other, and a slow 500 is passed on", async () => {
  const { route, add, call } = await routed({ waitSeconds: 0.3 });
  const replica = await watchdog();
  const upstream = await add(replica);
  expect((await call("f", { method: "POST", body: "x" })).status).toBe(503);
  expect([route.inFlight, route.queued, upstream.inFlight]).toEqual([0, 0, 0]);
  expect(replica.paths.filter((path) => path === "/")).toHaveLength(1);
  replica.seconds = "1.5";
  await expect.poll(async () => (await call()).status).toBe(500);
});
