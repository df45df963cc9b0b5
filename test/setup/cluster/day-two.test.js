import { randomBytes } from "node:crypto";
import { readdirSync, rmSync } from "node:fs";
import { execa } from "execa";
import { expect, test } from "vitest";
import { Remote } from "../../../src/setup/cluster/remote.ts";
import { PASSWORD } from "../../adapters/platforms/support.js";
import { needProgram } from "../../support/needs.js";
import { server, statusAs } from "../../support/servers.js";
import { standInCluster } from "./day-two-support.js";

function watch(stream) {
  let text = "";
  stream.on("data", (chunk) => {
    text += chunk;
  });
  return () => text;
}

test("every word of a remote command reaches the program as it is", async () => {
  const words = ["it's", "$(echo no)", "`echo no`", "a b; echo no", "*", "", "\\", '"', "two\nlines"];
  const line = new Remote({ user: "ops" }, { name: "pi" }).sshArguments(words).at(-1);
  const { stdout } = await execa("sh", ["-c", `printf '%s|' ${line}`]);
  expect(stdout).toBe(`sudo|-n|${words.join("|")}|`);
});

test("the real ssh understands the options", async (context) => {
  const args = new Remote({ user: "ops" }, { name: "pi" }).sshArguments(["true"]);
  // -G prints the settings and connects to nothing.
  const { stdout } = await execa(needProgram(context, "ssh"), ["-G", "-F", "none", ...args]);
  expect(stdout.split("\n")).toEqual(expect.arrayContaining(["user ops", "hostname pi.local", "connecttimeout 30"]));
});

test("credentials prints every login, or one password alone", async () => {
  const { cluster, write } = standInCluster();
  write("manager", "secrets/daemon-api-token", "for-pins");
  expect(JSON.parse((await cluster("credentials", "--json")).stdout)).toEqual([
    { name: "gateway", url: "http://192.0.2.50:8080", user: "admin", password: PASSWORD },
    { name: "mqtt-bus-7", url: "mqtt://192.0.2.50:1883", user: "bus-7", password: "a/b" },
    { name: "registry", url: "http://192.0.2.50:5000", user: "fuzzyscale", password: "for-images" },
    { name: "daemon", url: "http://127.0.0.1:9470", user: "", password: "for-pins" },
  ]);
  expect((await cluster("credentials")).stdout).toMatch(/^mqtt-bus-7 +mqtt:\S+ +bus-7 +a\/b$/m);
  expect((await cluster("credentials", "gateway")).stdout).toBe(PASSWORD);
});

test("credentials names an unknown login, a missing secret and an unreachable manager", async () => {
  const { cluster, path, write } = standInCluster();
  const refusal = (exitCode, words) => ({ exitCode, stdout: "", stderr: expect.stringContaining(words) });
  expect(await cluster("credentials", "bus")).toMatchObject(refusal(2, "there are: gateway, mqtt-bus-7"));
  rmSync(path("manager", "secrets/basic-auth-password"));
  expect(await cluster("credentials")).toMatchObject(refusal(1, "basic-auth-password is missing"));
  write("manager", "off");
  expect(await cluster("credentials", "--json")).toMatchObject(refusal(1, "cannot reach manager: ssh: No route"));
});

test("logs prints both streams of the daemon, follows a function, and lists the names after a wrong one", async () => {
  const { cluster } = standInCluster();
  expect((await cluster("logs")).stdout).toBe("service logs --tail 100 fuzzyscale_daemon\nfrom stderr");
  const following = watch(cluster("logs", "gatherer", "--follow", "--tail", "5").stdout);
  await expect.poll(following).toContain("service logs --tail 5 --follow gatherer");
  expect(await cluster("logs", "deamon")).toMatchObject({
    exitCode: 2,
    stderr: expect.stringContaining('unknown service or function "deamon"; did you mean "daemon"?'),
  });
});

test("open carries bytes both ways, outlasts a service's restart, and cleans up when it is stopped", async () => {
  const { cluster, runs, path } = standInCluster();
  const echo = await server((request, response) => void request.pipe(response));
  runs("daemon", 9470, echo.url);
  const open = cluster("open", "--daemon-port", "0", "--prometheus-port", "0");
  const [stdout, stderr] = [watch(open.stdout), watch(open.stderr)];
  await expect.poll(stdout).toMatch(/^daemon +http:\/\/127\.0\.0\.1:\d+\nprometheus +http:\/\/127\.0\.0\.1:\d+\n$/);
  const [daemon, prometheus] = stdout().match(/http\S+/g);
  await expect.poll(stderr).toContain(`The dashboard is at ${daemon}/`);

  const body = randomBytes(500_000);
  const echoed = await (await fetch(daemon, { method: "POST", body })).arrayBuffer();
  expect(body.equals(Buffer.from(echoed))).toBe(true);

  await expect(fetch(prometheus)).rejects.toThrow();
  await expect.poll(stderr).toContain("prometheus is not running on manager");
  for (const answer of ["first", "restarted"]) {
    const container = await server((_, response) => void response.setHeader("connection", "close").end(answer));
    runs("prometheus", 9090, container.url);
    expect(await (await fetch(prometheus)).text()).toBe(answer);
  }
  expect([await statusAs("rebound.example:9090", prometheus), await statusAs("localhost:9090", prometheus)]).toEqual([
    403, 200,
  ]);

  open.kill("SIGINT");
  expect((await open).exitCode).toBe(0);
  expect(readdirSync(path("tmp"))).toEqual([".keep"]);
});

test("open names the flag for a port that is taken", async () => {
  const { port } = new URL((await server(() => {})).url);
  expect(await standInCluster().cluster("open", "--daemon-port", "0", "--prometheus-port", port)).toMatchObject({
    exitCode: 1,
    stdout: "",
    stderr: expect.stringContaining("the address is in use; give another with --prometheus-port"),
  });
});
