import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:https";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { connect } from "../../src/adapters/mqtt/connection.ts";
import { causeOf, connectionFault } from "../../src/util/errors.ts";
import { exchange } from "../../src/util/http-client.ts";
import { fuzzyscale } from "../support/cli.js";
import { scratch } from "../support/files.js";
import { needProgram } from "../support/needs.js";
import { recordingLog } from "./mqtt/support.js";
import { soon } from "./platforms/support.js";

const HINT = "NODE_EXTRA_CA_CERTS";

/** A server with a self-signed certificate for `name`. */
async function serverFor(context, name) {
  const cwd = scratch();
  const request =
    "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -keyout key -out cert -subj /CN=test";
  const args = [...request.split(" "), "-addext", `subjectAltName=${name}`];
  execFileSync(needProgram(context, "openssl"), args, { cwd, stdio: "ignore" });
  const [key, cert] = ["key", "cert"].map((file) => readFileSync(join(cwd, file)));
  const server = createServer({ key, cert }, (_, response) => response.end('{"override":null,"message":"reached"}'));
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  const address = `127.0.0.1:${server.address().port}`;
  const env = { [HINT]: join(cwd, "cert") };
  return { address, askTrusting: () => fuzzyscale(["resume", "app", "--url", `https://${address}`], { env }) };
}

test("over HTTP and MQTT an untrusted certificate names the CA setting, and setting it is enough", async (context) => {
  const { address, askTrusting } = await serverFor(context, "IP:127.0.0.1");
  const advice = new RegExp(`: its certificate is self-signed; [^;]*${HINT}[^;]*$`);
  await expect(exchange("it", { url: `https://${address}` }, { signal: soon() })).rejects.toThrow(advice);
  await expect(connect({ url: `mqtts://${address}` }, { clientId: "a", log: recordingLog() })).rejects.toThrow(advice);
  expect((await askTrusting()).stdout).toBe("reached");
});

test("a trusted certificate for another name gets no such hint", async (context) => {
  const { stderr } = await (await serverFor(context, "DNS:other.invalid")).askTrusting();
  expect(stderr).toContain("is for another name");
  expect(stderr).not.toContain(HINT);
});

test.for([
  ["UNABLE_TO_VERIFY_LEAF_SIGNATURE", true],
  ["SELF_SIGNED_CERT_IN_CHAIN", true],
  ["CERT_HAS_EXPIRED", false],
  ["CERT_NOT_YET_VALID", false],
  ["ECONNREFUSED", false],
])("%s has the hint: %s", ([code, hasHint]) => {
  const error = Object.assign(new Error("failed"), { code });
  for (const text of [causeOf(error), connectionFault(error, "http", "check it")])
    expect(text.includes(HINT)).toBe(hasHint);
});
