import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { loadCluster } from "../../../src/setup/cluster/cluster-file.ts";
import { publicKeyProblem } from "../../../src/setup/cluster/values.ts";
import { faultsBy } from "../../config/schemas.js";
import { fuzzyscale } from "../../support/cli.js";
import { scratch, scratchFile } from "../../support/files.js";
import { needProgram } from "../../support/needs.js";
import { clusterFile, exampleFile, KEY, V1, V1_FILE } from "./support.js";

test("a file of version 1 keeps its meaning", () => {
  const manager = { name: "boss", role: "manager", address: "10.1.2.50", link: "ethernet" };
  expect(loadCluster(V1_FILE)).toEqual({
    user: "ops",
    sshKeys: [KEY],
    timezone: "Europe/Berlin",
    network: {
      subnet: { address: "10.1.2.0", prefix: 23 },
      gateway: "10.1.2.1",
      dns: ["10.1.2.2", "10.9.9.9"],
      wifi: { name: "IEEE", country: "DE", passphrase: { env: "TEST_WIFI" } },
    },
    manager,
    nodes: [
      manager,
      { name: "fixed", role: "worker", address: "10.1.3.0", link: "wifi" },
      { name: "roaming", role: "worker", link: "wifi" },
    ],
    mqtt: { users: [{ name: "camera-1", publish: ["cameras/1/#"], subscribe: ["cameras/+/commands"] }] },
    async: false,
  });
});

test("one key turns async calls on, for editors too", () => {
  const text = `${V1}async: true\n`;
  expect(loadCluster(scratchFile("c.yml", text)).async).toBe(true);
  expect(faultsBy("cluster", parse(text))).toEqual([]);
  expect(() => loadCluster(scratchFile("c.yml", `${V1}async: maybe\n`))).toThrow(/async: .*true/);
});

test.for([3, 8])("the example of %i nodes loads once it has a key, and not before", (count) => {
  expect(loadCluster(exampleFile(`cluster-${count}.yml`)).nodes).toHaveLength(count);
  expect(() => loadCluster(`examples/cluster-${count}.yml`)).toThrow("expected a public SSH key");
});

test("the cluster file in the manual loads", () => {
  const [, yaml] = /```yaml\n(.*?)```/s.exec(readFileSync("docs/cluster.md", "utf8"));
  expect(loadCluster(scratchFile("c.yml", yaml.replace(/ssh-ed25519.*/, KEY))).nodes).toHaveLength(3);
});

test.for([
  ["version: 1", "version: 2", 1, "needs a later fuzzyscale"],
  ["user: ops", "user: root", 2, "the system has this account"],
  ["user: ops", "user: a;b", 2, "small letters"],
  [" laptop", "AAAA", 4, "damaged or cut short"],
  [KEY, "'-----BEGIN OPENSSH PRIVATE KEY-----'", 4, "this is a private key"],
  ["Europe/Berlin", "Europe/Atlantis", 5, "a time zone"],
  ["10.1.2.0/23", "10.1.2.0", 7, "a subnet"],
  ["gateway: 10.1.2.1", "gateway: 10.1.4.1", 8, "outside 10.1.2.0/23"],
  ["dns:", "dsn:", 9, "unknown key"],
  ["IEEE", "ü".repeat(17), 11, "1 to 32 bytes"],
  ["DE\n", "Germany\n", 12, "two capitals"],
  ["{ env: TEST_WIFI }", "hunter22", 13, "a secret is not written here"],
  ["role: manager", "role: worker", 14, "no manager"],
  [" address: 10.1.2.50,", "", 15, "needs a fixed address"],
  ["role: worker", "role: manager", 16, "one manager"],
  ["10.1.3.0", "10.1.4.7", 16, "outside 10.1.2.0/23, whose machines have 10.1.2.1 to 10.1.3.254"],
  ["10.1.3.0", "10.1.3.255", 16, "outside"],
  ["10.1.3.0", "10.1.2.050", 16, "an IPv4 address"],
  ["10.1.3.0", "10.1.2.50", 16, "already belongs to boss"],
  ["10.1.3.0", "10.1.2.1", 16, "already belongs to the gateway"],
  ["roaming", "fixed", 17, "fixed is listed twice"],
  ["roaming", "Pi_4", 17, "small letters"],
  ["roaming", "all", 17, "reserved"],
  ["camera-1", "'a:b'", 20, "letters, digits"],
  ["camera-1", "fleet", 20, "the stack's own logins"],
  ["camera-1", "a@b", 20, "up to 50 letters"],
  ["cameras/1/#", "cameras/#/1", 20, "an MQTT topic"],
  ["cameras/1/#", '"a\\nuser b"', 20, "an MQTT topic"],
  [/, publish.*\]/, "", 20, "could do nothing"],
  [/$/, "    - { name: camera-1, publish: [a] }\n", 21, "listed twice"],
])("changing %s to %j is refused at line %i", ([from, to, line, message]) => {
  const file = scratchFile("cluster.yml", V1.replace(from, to));
  expect(() => loadCluster(file)).toThrow(new RegExp(`^${file}:${line}:\\d+: .*${message}.*$`));
});

test("a cluster has 1 to 50 nodes", () => {
  const ofSize = (size) =>
    clusterFile((written) => {
      written.nodes = [written.nodes[0], ...Array.from({ length: size - 1 }, (_, i) => ({ name: `w${i}` }))];
    });
  expect([1, 50].map((size) => loadCluster(ofSize(size)).nodes.length)).toEqual([1, 50]);
  expect(() => loadCluster(ofSize(51))).toThrow("at most 50 nodes");
});

test("a node cannot join a Wi-Fi that the file does not name", () => {
  const file = clusterFile((written) => {
    written.network.wifi = undefined;
    written.nodes[2].link = "wifi";
  });
  expect(() => loadCluster(file)).toThrow("nodes[2].link: there is no `network.wifi`");
});

test("a name that looks like a number keeps its spelling", () => {
  const { network, nodes } = loadCluster(scratchFile("c.yml", V1.replace("IEEE", "1.10").replace("roaming", "007")));
  expect([network.wifi.name, nodes[2].name]).toEqual(["1.10", "007"]);
});

test.for(["ed25519", "ecdsa", "rsa"])(
  "an %s key from ssh-keygen passes whole, and never cut",
  async (type, context) => {
    const file = join(scratch(), "key");
    const size = type === "rsa" ? ["-b", "1024"] : [];
    await execa(needProgram(context, "ssh-keygen"), ["-q", "-t", type, ...size, "-N", "", "-C", "a: #b", "-f", file]);
    const line = readFileSync(`${file}.pub`, "utf8").trim();
    expect(publicKeyProblem(line)).toBeNull();
    for (let end = 0; end < line.indexOf(" a:"); end++) expect(publicKeyProblem(line.slice(0, end))).not.toBeNull();
  },
);

const INIT = ["cluster", "init", "--manager", "10.0.0.50/24", "--gateway", "10.0.0.1"];
const at = (home) => ({ cwd: home, env: { HOME: home } });

test("init writes a file that loads, also with its comments switched on, and never overwrites it", async () => {
  const key = `${KEY} "x": #y`;
  const home = scratch({ ".ssh/id_ed25519.pub": `${key}\r\n` });
  const file = join(home, "cluster.yml");
  expect(await fuzzyscale([...INIT, "--workers", "7"], at(home))).toMatchObject({ exitCode: 0 });
  const cluster = loadCluster(file);
  expect(cluster).toMatchObject({ sshKeys: [key], manager: { address: "10.0.0.50" }, network: { dns: ["10.0.0.1"] } });
  expect(cluster.nodes).toHaveLength(8);

  const text = readFileSync(file, "utf8");
  const full = loadCluster(scratchFile("c.yml", text.replace(/^( *)# (?![A-Z]|yaml-)/gm, "$1")));
  expect([full.network.wifi.name, full.mqtt.users[0].name]).toEqual(["My network", "camera-1"]);

  expect(await fuzzyscale(INIT, at(home))).toMatchObject({ exitCode: 2, stderr: expect.stringContaining("exists") });
  expect(readFileSync(file, "utf8")).toBe(text);
});

test.for([
  [[], "make one with ssh-keygen"],
  [["--ssh-key", "private"], "this is a private key"],
  [["--manager", "10.0.0.50"], "prefix length"],
  [["--gateway", "10.0.1.1"], "--gateway: 10.0.1.1 is outside 10.0.0.0/24"],
  [["--gateway", "10.0.0.50"], "belongs to the gateway"],
])("init with %j writes nothing", async ([flags, message]) => {
  const home = scratch({ private: "-----BEGIN OPENSSH PRIVATE KEY-----\n" });
  const result = await fuzzyscale([...INIT, ...flags], at(home));
  expect(result).toMatchObject({ exitCode: 2, stderr: expect.stringContaining(message) });
  expect(readdirSync(home)).toEqual(["private"]);
});

test("Ansible reads the inventory, with awkward names as text and no secret needed", async (context) => {
  const program = needProgram(context, "ansible-inventory");
  const file = clusterFile((written) => {
    written.user = "no";
    written.nodes[0].name = "manager";
    written.nodes[1].name = "007";
    written.nodes[2].name = "off";
    written.mqtt.users[0].publish = ["{{ 6 * 7 }}", "1:30"];
  });
  const home = scratch({ "inventory.yml": (await fuzzyscale(["cluster", "inventory", "--file", file])).stdout });
  const { stdout, stderr } = await execa(program, ["-i", "inventory.yml", "--list"], {
    cwd: home,
    env: { HOME: home, ANSIBLE_HOME: home, LC_ALL: "C.UTF-8" },
  });
  expect(stderr).toBe("");
  const { swarm_manager, swarm_workers, _meta } = JSON.parse(stdout);
  expect([swarm_manager.hosts, swarm_workers.hosts]).toEqual([["manager"], ["007", "off"]]);
  expect(_meta.hostvars["007"].ansible_host).toBe("10.1.3.0");
  expect(_meta.hostvars.off).toEqual({
    ansible_host: "off.local",
    ansible_user: "no",
    fuzzyscale_mqtt_users: [
      { name: "camera-1", publish: [{ __ansible_unsafe: "{{ 6 * 7 }}" }, "1:30"], subscribe: ["cameras/+/commands"] },
    ],
  });
});
