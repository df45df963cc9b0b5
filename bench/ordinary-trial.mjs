// An ordinary function behind a gateway's metrics, scaled by the config that `init` writes for it, with no history.
import { readFileSync, writeFileSync } from "node:fs";
import { Agent } from "node:http";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { parse, stringify } from "yaml";
import { NAME, startGateway, statusOf } from "./ordinary-gateway.mjs";
import { fuzzyscale } from "./support.mjs";

export const OBJECTIVE = 2.5;
export const WAITS = { seconds: 0.2, slots: Infinity, rate: 25 };
export const REFUSES = { seconds: 0.1, slots: 1, rate: 15 };

/** Only the objective is set, and the dry run ended. `changes` go on top. */
async function configure(gateway, directory, changes) {
  const [file, password] = [join(directory, "fuzzyscale.yml"), join(directory, "password")];
  writeFileSync(password, "any");
  await fuzzyscale(["init", "--gateway", gateway.url, "--password-file", password, "--file", file], { reject: true });
  const config = parse(readFileSync(file, "utf8"));
  config.targets[0].slo.latency = OBJECTIVE;
  writeFileSync(file, stringify({ ...config, dryRun: false, api: { listen: 0 }, ...changes }));
  return file;
}

function urlOf(daemon) {
  return new Promise((resolve, reject) => {
    let log = "";
    daemon.stderr.on("data", (chunk) => {
      log += chunk;
      const url = /"url":"(.*?)"/.exec(log)?.[1];
      if (url) resolve(url);
    });
    daemon.then(() => reject(new Error(`the daemon ended before it served: ${log}`)));
  });
}

/**
 * Calls at random moments for `duration` seconds. Gives each call's `time`, `status` and `latency` as its caller saw
 * them, with the `replicas` of that moment, and the daemon's last status of the function.
 */
export async function runTrial(kind, { duration, directory, random, changes = {} }) {
  const gateway = await startGateway(kind);
  const agent = new Agent({ keepAlive: true, timeout: 2000 });
  let daemon;
  try {
    daemon = fuzzyscale(["run", "--config", await configure(gateway, directory, changes)]);
    const url = await urlOf(daemon);
    const began = performance.now();
    const now = () => (performance.now() - began) / 1000;
    const call = async () => {
      const [time, replicas] = [now(), gateway.replicas()];
      const status = await statusOf(`${gateway.url}/function/${NAME}`, agent);
      return { time, replicas, status, latency: now() - time };
    };
    const calls = [];
    while (now() < duration) {
      calls.push(call());
      // From now, and not on a schedule, whose catching up after a stall would be a burst.
      await sleep((-1000 * Math.log(1 - random())) / kind.rate);
    }
    const { targets } = await (await fetch(`${url}/status`)).json();
    return { calls: await Promise.all(calls), target: targets[NAME] };
  } finally {
    daemon?.kill();
    await daemon;
    agent.destroy();
    await gateway.close();
  }
}

export const isRefused = ({ status }) => status === 429;
export const isLate = ({ status, latency }) => status !== 200 || latency > OBJECTIVE;
export const shareOf = (calls, is) => calls.filter(is).length / calls.length;
