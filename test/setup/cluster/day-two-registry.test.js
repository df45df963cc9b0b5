// The real registry, with the stack's settings and the login that the playbook's script generates.
import { createHash } from "node:crypto";
import { chmodSync, readFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { execa } from "execa";
import { expect, onTestFinished, test } from "vitest";
import { encodeLogin, pushImage } from "../../../src/setup/cluster/function-image.ts";
import { readLogins } from "../../../src/setup/cluster/stack.ts";
import { freePort } from "../../../src/util/address.ts";
import { packagePath } from "../../../src/util/files.ts";
import { renderStack } from "../../stack/support.js";
import { scratch } from "../../support/files.js";
import { needProgram } from "../../support/needs.js";

const MANIFEST = "application/vnd.docker.distribution.manifest.v2+json";
const LIST = "application/vnd.docker.distribution.manifest.list.v2+json";

async function startRegistry(context) {
  const [program, client] = ["docker-registry", "docker"].map((name) => needProgram(context, name));
  needProgram(context, "wget");
  // Of the commands used here, only `docker manifest` works without an engine.
  const home = scratch({
    "bin/docker": `#!/bin/sh\n[ "$1" != manifest ] || exec "${client}" "$@"\n`,
    "config.yml": "version: 0.1\nstorage: { filesystem: {} }\n",
  });
  chmodSync(join(home, "bin/docker"), 0o755);
  const host = `127.0.0.1:${await freePort()}`;
  const here = (text) =>
    text
      .replaceAll(/\/var\/lib\/fuzzyscale|\/var\/lib(?=\/registry)|\/run(?=\/secrets)/g, home)
      .replace(/[\d.]+:5000\b/, host);
  const env = { PATH: join(home, "bin") + delimiter + process.env.PATH, DOCKER_HOST: `unix://${home}/no-engine.sock` };
  const run = async (_purpose, [file, ...args], options) =>
    (await execa(file, args.map(here), { env, ...options })).stdout;
  const manager = { name: "manager", run };

  const { environment, healthcheck, secrets } = (await renderStack(context)).services.registry;
  const script = readFileSync(packagePath("ansible/roles/fuzzyscale/files/secrets.sh"), "utf8");
  const names = ["basic-auth-user", "basic-auth-password", ...secrets.map(({ source }) => source)];
  await run("generate the secrets", ["bash", "-c", script, "secrets.sh", "generate", ...names]);

  const settings = Object.fromEntries(Object.entries(environment).map(([key, value]) => [key, here(value)]));
  const registry = execa(program, ["serve", join(home, "config.yml")], { env: settings, reject: false });
  onTestFinished(async () => {
    registry.kill();
    await registry;
  });
  await expect.poll(() => run("check its health", healthcheck.test.slice(1))).toBe("");

  const login = (await readLogins(manager)).find(({ service }) => service === "registry");
  const ask = (path, as, { headers, ...init } = {}) =>
    fetch(new URL(path, `http://${host}/v2/`), {
      ...init,
      headers: { ...headers, ...(as && { authorization: `Basic ${encodeLogin(as)}` }) },
    });
  return { host, manager, login, ask };
}

/** Does what `docker push` would, for an image without layers. */
async function upload({ ask, login }, tag, platform) {
  const body = JSON.stringify({ ...platform, rootfs: { type: "layers", diff_ids: [] } });
  const digest = `sha256:${createHash("sha256").update(body).digest("hex")}`;
  const { headers } = await ask("tiny/blobs/uploads/", login, { method: "POST" });
  await ask(`${headers.get("location")}&digest=${digest}`, login, { method: "PUT", body });
  const config = { mediaType: "application/vnd.docker.container.image.v1+json", size: body.length, digest };
  const manifest = JSON.stringify({ schemaVersion: 2, mediaType: MANIFEST, config, layers: [] });
  const init = { method: "PUT", headers: { "content-type": MANIFEST }, body: manifest };
  expect((await ask(`tiny/manifests/${tag}`, login, init)).status).toBe(201);
}

test("the registry admits the generated login and nobody else", async (context) => {
  const { ask, login } = await startRegistry(context);
  const statuses = async (as) => [
    (await ask("_catalog", as)).status,
    (await ask("tiny/manifests/1", as)).status,
    (await ask("tiny/blobs/uploads/", as, { method: "POST" })).status,
  ];
  expect(await statuses(null)).toEqual([401, 401, 401]);
  expect(await statuses({ ...login, password: "wrong" })).toEqual([401, 401, 401]);
  expect(await statuses(login)).toEqual([200, 404, 202]);
});

test("the builds for two CPUs get one name in the registry", async (context) => {
  const registry = await startRegistry(context);
  const { host, manager, login, ask } = registry;
  const platforms = [
    { os: "linux", architecture: "arm", variant: "v7" },
    { os: "linux", architecture: "arm64" },
  ];
  for (const platform of platforms) await upload(registry, `1-${platform.architecture}`, platform);
  await pushImage(manager, login, `${host}/tiny:1`, [`${host}/tiny:1-arm`, `${host}/tiny:1-arm64`]);
  const { manifests } = await (await ask("tiny/manifests/1", login, { headers: { accept: LIST } })).json();
  expect(manifests.map(({ platform }) => platform)).toEqual(platforms);
});
