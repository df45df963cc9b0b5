// The running programs that the manual's commands talk to, each on a free loopback port.
import { bundledFunction } from "../../src/provider/local/platform.ts";
import { freePort } from "../../src/util/address.ts";
import { startBroker, startLockedBroker } from "../adapters/mqtt/support.js";
import { clientOf, localPlatform, soon } from "../adapters/platforms/support.js";
import { manager, PASSWORD, startAgent } from "../setup/doctor/support.js";
import { scratchFile } from "../support/files.js";
import { prometheusHolding } from "../support/prometheus.js";
import { countIn } from "./desk.js";

const PAST_MINUTES = 20;
const ACL = "user pi-1\ntopic write nodes/pi-1/metrics\n\nuser traffic\ntopic read nodes/+/metrics\n";

function* pastCalls(names) {
  const start = Math.floor(Date.now() / 1000) - 60 * (PAST_MINUTES + 1);
  for (const name of names) {
    for (let [time, calls] = [0, 0]; time < 60 * PAST_MINUTES; time += 5) {
      calls += countIn(Math.floor(time / 60)) / 12;
      yield `gateway_function_invocation_started{function_name="${name}"} ${calls} ${start + time}\n`;
    }
  }
}

/** A sound set-up with the functions `names`. `gatherer` is the real one, and answers on the open broker. */
export async function startSite(context, names) {
  const openBroker = await startBroker(context);
  const lockedBroker = await startLockedBroker(context, { "pi-1": PASSWORD, traffic: PASSWORD }, { acl: ACL });
  const password = { file: scratchFile("password", PASSWORD) };
  startAgent({ url: lockedBroker.url, user: "pi-1", password }, "pi-1");

  const credentials = { user: "admin", password: PASSWORD };
  const { platform } = await localPlatform({ credentials, commandFor: bundledFunction });
  for (const service of names) {
    const image = service === "gatherer" ? "fuzzyscale-gatherer" : "fuzzyscale-decision";
    await clientOf(platform.url, { password }).deploy(
      { service, image, envVars: { mqtt_url: openBroker.url } },
      soon(),
    );
  }
  const prometheus = await prometheusHolding(context, pastCalls(names), [`${platform.url}/metrics`]);

  const urls = {
    gateway: platform.url,
    prometheus: prometheus.url,
    openBroker: openBroker.url,
    lockedBroker: lockedBroker.url,
    daemon: `http://127.0.0.1:${await freePort()}`,
  };
  const { socket } = await manager();
  return { ...urls, dockerStandIn: socket, own: [...Object.values(urls).map((url) => new URL(url).host), socket] };
}
