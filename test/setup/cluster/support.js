import { readFileSync } from "node:fs";
import { parse, stringify } from "yaml";
import { scratchFile } from "../../support/files.js";

export const V1_FILE = "test/fixtures/cluster-v1.yml";
export const V1 = readFileSync(V1_FILE, "utf8");
export const [KEY] = parse(V1).sshKeys;

/** The test vector of IEEE 802.11i: the passphrase "password" on the fixture's network, "IEEE". */
export const WIFI = { TEST_WIFI: "password" };
export const WIFI_KEY = "f42c6fc52df0ebef9ebb4b90b38a5f902e83fe1b135a70e23aed762e9710a12e";

/** The path of a copy of the fixture that `change` has edited. */
export function clusterFile(change) {
  const written = parse(V1);
  change(written);
  return scratchFile("cluster.yml", stringify(written));
}

export function exampleFile(name) {
  return scratchFile(name, readFileSync(`examples/${name}`, "utf8").replace("YOUR PUBLIC KEY", KEY));
}
