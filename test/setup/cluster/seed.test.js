import { readFileSync } from "node:fs";
import { execa } from "execa";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { parse } from "yaml";
import { loadCluster } from "../../../src/setup/cluster/cluster-file.ts";
import { seedOf, withKernelArguments } from "../../../src/setup/cluster/seed.ts";
import { scratchFile } from "../../support/files.js";
import { needProgram } from "../../support/needs.js";
import { clusterFile, exampleFile, KEY, V1_FILE, WIFI, WIFI_KEY } from "./support.js";

beforeEach(() => void vi.stubEnv("TEST_WIFI", WIFI.TEST_WIFI));
afterEach(() => void vi.unstubAllEnvs());

function seedsOf(file) {
  const cluster = loadCluster(file);
  return cluster.nodes.map((node) => seedOf(cluster, node));
}

const fileIn = (seed, path) => parse(seed.files["user-data"]).write_files.find((file) => file.path === path).content;

function checkSchema(context, userData) {
  const args = ["schema", "--config-file", scratchFile("user-data", userData)];
  return execa(needProgram(context, "cloud-init"), args, { reject: false, all: true });
}

/** Parses with the YAML library that cloud-init uses, under the Python that its first line names. */
async function readAsCloudInit(context, texts) {
  const [, python] = /^#! *(\S+)/.exec(readFileSync(needProgram(context, "cloud-init"), "utf8"));
  const script = "import json, sys, yaml; print(json.dumps([yaml.safe_load(t) for t in json.load(sys.stdin.buffer)]))";
  return JSON.parse((await execa(python, ["-c", script], { input: JSON.stringify(texts) })).stdout);
}

const awkward = ({ host, user, wifi, comment }) =>
  clusterFile((written) => {
    written.nodes = [{ name: host, role: "manager", address: "10.1.2.50" }];
    written.user = user;
    written.network.wifi.name = wifi;
    written.network.wifi.country = "NO";
    written.sshKeys = [`${KEY} ${comment}`, KEY];
  });

const AWKWARD = [
  { host: "no", user: "off", wifi: `Café "☕" 📡: #1 \\n`, comment: "{{hostname}} $& $(id)" },
  { host: "007", user: "null", wifi: " 1:30 ", comment: "a: [b] #'c" },
  { host: "2026-01-01", user: "_", wifi: "<<", comment: "Zoë" },
  { host: "0x1f", user: "true", wifi: "on", comment: "*x &y !z" },
];

test("cloud-init accepts the user-data of every kind of node, and would notice a wrong one", async (context) => {
  const files = [V1_FILE, exampleFile("cluster-3.yml"), exampleFile("cluster-8.yml"), ...AWKWARD.map(awkward)];
  // Each check takes half a second, and the examples' workers differ in nothing but their number.
  const texts = files
    .flatMap(seedsOf)
    .map((seed) => seed.files["user-data"])
    .filter((text) => !/"worker-[2-7]"/.test(text));
  const results = await Promise.all(texts.map((text) => checkSchema(context, text)));
  expect(results).toHaveLength(11);
  for (const { exitCode, all } of results) {
    expect({ exitCode, all }).toEqual({ exitCode: 0, all: expect.stringMatching(/^Valid/m) });
    expect(all).not.toMatch(/deprecat/i);
  }
  expect((await checkSchema(context, texts[0].replace("lock_passwd", "lock_password"))).exitCode).toBe(1);
}, 60_000);

test.for(AWKWARD)("awkward names reach cloud-init as they were written: $host", async (names, context) => {
  const [{ files }] = seedsOf(awkward(names));
  const texts = [files["user-data"], files["meta-data"], files["network-config"]];
  const [user, meta, { network }] = await readAsCloudInit(context, texts);
  expect([user.hostname, meta["local-hostname"]]).toEqual([names.host, names.host]);
  expect(user.users).toMatchObject([{ name: names.user, ssh_authorized_keys: [`${KEY} ${names.comment}`, KEY] }]);
  expect(Object.keys(network.wifis.wlan0["access-points"])).toEqual([names.wifi]);
  expect(network.wifis.wlan0["regulatory-domain"]).toBe("NO");
});

test("the manager serves time without the internet, and the workers ask only the manager", () => {
  const [manager, worker] = seedsOf(V1_FILE).map((seed) => fileIn(seed, "/etc/chrony/chrony.conf").split("\n"));
  expect(manager).toEqual(expect.arrayContaining(["local stratum 10", "allow 10.1.2.0/23"]));
  expect(worker.filter((line) => /^(server|pool|allow|local)/.test(line))).toEqual([
    "server 10.1.2.50 iburst maxpoll 6",
  ]);
});

test("the embedded script and JSON parse", async () => {
  const [seed] = seedsOf(V1_FILE);
  const { exitCode } = await execa("sh", ["-n"], { input: fileIn(seed, "/usr/local/sbin/fuzzyscale-packages") });
  expect(exitCode).toBe(0);
  expect(JSON.parse(fileIn(seed, "/etc/docker/daemon.json"))["log-opts"]["max-size"]).toBe("5m");
});

test("each node gets its own link and address, and only one on Wi-Fi gets the key", () => {
  const seeds = seedsOf(V1_FILE);
  const [boss, fixed, roaming] = seeds.map((seed) => parse(seed.files["network-config"]).network);
  expect(boss).toEqual({
    version: 2,
    ethernets: {
      eth0: {
        dhcp4: false,
        addresses: ["10.1.2.50/23"],
        routes: [{ to: "0.0.0.0/0", via: "10.1.2.1" }],
        nameservers: { addresses: ["10.1.2.2", "10.9.9.9"] },
        optional: false,
      },
    },
  });
  expect(fixed.wifis.wlan0.addresses).toEqual(["10.1.3.0/23"]);
  expect(roaming.wifis.wlan0).toMatchObject({ dhcp4: true, "access-points": { IEEE: { password: WIFI_KEY } } });
  expect(seeds.map((seed) => seed.kernelArguments.includes("cfg80211.ieee80211_regdom=DE"))).toEqual([
    false,
    true,
    true,
  ]);
});

test.for(["2short", "x".repeat(64), "two good\nlines here"])("the passphrase %j is refused, unquoted", (passphrase) => {
  vi.stubEnv("TEST_WIFI", passphrase);
  expect(() => seedsOf(V1_FILE)).toThrow(/^the environment variable TEST_WIFI: expected a Wi-Fi passphrase: [^:"]*$/);
});

test("a passphrase may come from a file, and may be the key itself", () => {
  const file = clusterFile((written) => {
    written.network.wifi.passphrase = { file: scratchFile("wifi", `${WIFI_KEY}\r\n`) };
  });
  expect(seedsOf(file)).toEqual(seedsOf(V1_FILE));
});

test("the instance id changes with a node's files, and not with the rest of the cluster", () => {
  const ids = (file) => seedsOf(file).map((seed) => parse(seed.files["meta-data"])["instance-id"]);
  const before = ids(V1_FILE);
  const after = ids(clusterFile((written) => Object.assign(written.nodes[1], { address: "10.1.3.1" })));
  expect(after.map((id, i) => id === before[i])).toEqual([true, false, true]);
});

test("kernel arguments stay on one line, replace their old values, and are added once", () => {
  const wanted = ["cgroup_enable=memory", "fsck.repair=yes"];
  const once = withKernelArguments("console=a console=b fsck.repair=no cgroup_enable=cpuset\r\n\r\n", wanted);
  expect(once).toBe("console=a console=b cgroup_enable=cpuset cgroup_enable=memory fsck.repair=yes\n");
  expect(withKernelArguments(once, wanted)).toBe(once);
});
