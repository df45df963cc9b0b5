import { once } from "node:events";
import { closeSync, constants, openSync, readdirSync, readFileSync, writeFileSync, writeSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { expect, onTestFinished, test } from "vitest";
import { stringify } from "yaml";
import { fuzzyscale } from "../support/cli.js";
import { scratch } from "../support/files.js";
import { server, statusAs } from "../support/servers.js";
import { fakeCluster, PASSWORD, runDaemon, target } from "./support.js";

test("the daemon answers only to its own names and to those of its config", async () => {
  const { config } = await fakeCluster();
  const daemon = await runDaemon(scratch(), { ...config, api: { listen: 0, hosts: ["pi.example.com"] } });
  for (const path of ["/", "/status", "/metrics", "/healthz", "/targets/app/history"]) {
    const statuses = ["rebound.example:9470", "localhost:19470", "pi.example.com"].map((host) =>
      statusAs(host, daemon.url + path),
    );
    expect(await Promise.all(statuses), path).toEqual([403, 200, 200]);
  }
});

test.for([
  ["scrape", "openfaas"],
  ["prometheus", "swarm"],
])("no secret in a URL is shown, whatever the %s monitor and the %s platform answer", async ([monitor, platform]) => {
  const SECRET = "s3cr3t-in-a-url";
  const echo = (url) => JSON.stringify({ status: "error", errorType: "internal", error: url, message: url });
  const answers = [
    (response) => response.destroy(),
    (response) => response.end("# an empty page\n"),
    (response) => response.end("<html>"),
    ...[302, 400, 401, 404, 503, 500].map((status) => (response, url) => response.writeHead(status).end(echo(url))),
  ];
  let [answer] = answers;
  const asked = new Set();
  const { url: address } = await server((request, response) => {
    asked.add(request.url);
    answer(response, request.url);
  });
  const url = `${address}/${SECRET}/?token=${SECRET}#${SECRET}`;
  const directory = scratch();
  const targets = [{ ...target("app"), metrics: monitor === "scrape" ? { url: url.replace("?", "metrics?") } : {} }];
  const config = { monitor: { type: monitor, url }, platform: { type: platform, url }, targets, interval: "50ms" };
  const daemon = await runDaemon(directory, config);
  const shown = [];
  for (answer of answers) {
    await daemon.turns(2);
    for (const path of ["/status", "/targets/app/explain"]) shown.push(await (await daemon.get(path)).text());
  }
  const commands = [
    ["doctor", "--config", join(directory, "config.yml"), "--url", url],
    ["status", "--url", url],
  ];
  for (const { all } of await Promise.all(commands.map((words) => fuzzyscale(words, { all: true })))) shown.push(all);
  await daemon.stop();

  expect(daemon.said(/\/…\/\?…/).length).toBeGreaterThan(5);
  expect(shown.at(-1)).toContain(`/…/status?token=…`);
  expect([...shown, JSON.stringify(daemon.log)].filter((text) => text.includes(SECRET))).toEqual([]);
  expect([...asked].filter((path) => !new RegExp(`^/${SECRET}/[^?]*\\?.*token=${SECRET}(&|$)`).test(path))).toEqual([]);
});

test.for(["url:http://host/?token=s3cr3t", "url: http://host/?a=1,token=s3cr3t", "password:s3cr3t"])(
  "the slip %s, which makes a key of a secret, does not show it",
  async (text) => {
    const cwd = scratch({ "config.yml": `discovery: {}\nmonitor: { type: scrape, ${text} }\n` });
    const { exitCode, stderr } = await fuzzyscale(["decide", "--config", "config.yml"], { cwd, input: "" });
    expect(exitCode).toBe(2);
    expect(stderr).toMatch(/config.yml:2:\d+: monitor\.\w+[:=]…: unknown key/);
    expect(stderr).not.toContain("s3cr3t");
  },
);

test("the clients of monitors and platforms put no URL into a message as it is", () => {
  const folders = ["adapters/monitors", "adapters/platforms", "setup/doctor", "setup/init"];
  const files = folders.flatMap((folder) =>
    readdirSync(`src/${folder}`, { recursive: true }).map((name) => `src/${folder}/${name}`),
  );
  const sentences = files
    .filter((file) => file.endsWith(".ts"))
    .flatMap(
      (file) => readFileSync(file, "utf8").match(/.*([a-z] \$\{[\w.#]*\burl\}|\$\{[\w.#]*\burl\}:? [a-z]).*/g) ?? [],
    );
  expect(sentences).toEqual([]);
});

test("SIGTERM ends a daemon whose log nobody reads, once it has saved", async () => {
  const cluster = await fakeCluster();
  const settings = { ...cluster.config, interval: "100ms", window: "400ms", api: { listen: 0 } };
  const directory = scratch();
  const [file, pipe] = [join(directory, "config.yml"), join(directory, "log")];
  writeFileSync(file, stringify(settings));
  await execa("mkfifo", [pipe]);
  const log = openSync(pipe, constants.O_RDWR | constants.O_NONBLOCK);
  onTestFinished(() => closeSync(log));
  expect(() => {
    for (;;) writeSync(log, Buffer.alloc(4096));
  }).toThrow("EAGAIN");

  const child = fuzzyscale(["run", "--config", file], {
    stdio: ["ignore", "ignore", log],
    env: { GATEWAY_PASSWORD: PASSWORD },
  });
  await expect.poll(() => cluster.replicas.app).toBe(11);
  process.kill(child.pid, "SIGTERM");
  expect(await once(child, "exit")).toEqual([0, null]);
  expect(readdirSync(join(directory, "fuzzyscale-state"))).toContain("knowledge.json");
});
