import { execFileSync } from "node:child_process";
import { chmodSync } from "node:fs";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { connect } from "../../../src/adapters/mqtt/connection.ts";
import { startEmbeddedBroker, startMosquitto } from "../../../src/adapters/mqtt/local-brokers.ts";
import { scratch } from "../../support/files.js";
import { needProgram } from "../../support/needs.js";

export const BROKERS = ["the embedded broker", "Mosquitto"];

/** One of `BROKERS`, closed after the test. */
export async function startBroker(context, kind = BROKERS[0], options = {}) {
  if (kind === "Mosquitto") needProgram(context, "mosquitto");
  const broker = await (kind === "Mosquitto" ? startMosquitto(options) : startEmbeddedBroker(options));
  onTestFinished(() => broker.close());
  return { ...broker, port: Number(new URL(broker.url).port) };
}

/** A Mosquitto with `logins` ({ user: password }), and with the text of an ACL file if `acl` is given. */
export function startLockedBroker(context, logins, { acl, anonymous = false } = {}) {
  const directory = scratch({ passwords: "", acl: acl ?? "" });
  const passwords = join(directory, "passwords");
  for (const login of Object.entries(logins)) {
    execFileSync(needProgram(context, "mosquitto_passwd"), ["-b", passwords, ...login], { stdio: "ignore" });
  }
  // Started by root, Mosquitto reads the files as another user.
  chmodSync(directory, 0o755);
  chmodSync(passwords, 0o644);
  const rights = acl ? [`acl_file ${join(directory, "acl")}`] : [];
  const access = [`allow_anonymous ${anonymous}`, `password_file ${passwords}`, ...rights];
  return startBroker(context, "Mosquitto", { access });
}

export function recordingLog() {
  const log = { infos: [], warnings: [] };
  return { ...log, info: (line) => log.infos.push(line), warn: (line) => log.warnings.push(line) };
}

let clients = 0;

/** A connection whose `heard` collects `{ topic, message }` from `filters`. */
export async function listen(broker, ...filters) {
  const heard = [];
  const receive = (topic, payload) => heard.push({ topic, message: JSON.parse(payload) });
  const options = { clientId: `test-${clients++}`, log: recordingLog(), subscription: { filters, receive } };
  const connection = await connect(broker, options);
  onTestFinished(() => connection.close());
  return Object.assign(connection, { heard });
}
