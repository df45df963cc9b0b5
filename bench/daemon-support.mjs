import { createInterface } from "node:readline";
import { importSource } from "./support.mjs";

const { createKnowledge, adoptPastLoad, generatedTrace, PolicyFiles, BINS, REGIMES } = await importSource(
  "src/core/knowledge.ts",
  "src/daemon/state/policy-files.ts",
  "src/core/policies/predictive/regimes.ts",
  "src/traffic/load.ts",
);

/** Gives each target the most habits that it can hold. */
export async function saveFullHabits(directory, targets) {
  const trace = generatedTrace(15);
  const start = Date.now() / 1000 - 15 * 86400;
  const knowledge = createKnowledge();
  for (const name of targets) {
    adoptPastLoad(knowledge, name, { ...trace, times: trace.times.map((time) => start + time) });
    const { regimes } = knowledge.targets.get(name).large.predictive.dynamics;
    for (let regime = 0; regime < REGIMES; regime++)
      regimes.set(regime, { seconds: 1, bins: new Float32Array(BINS).fill(1 / BINS) });
  }
  await new PolicyFiles(directory, () => 0).save(knowledge, { isStopping: true });
}

export async function urlOf(daemon) {
  for await (const line of createInterface({ input: daemon.stderr })) {
    const { url } = JSON.parse(line);
    if (!url) continue;
    setImmediate(() => daemon.stderr.resume());
    return url;
  }
  throw new Error("the daemon ended before it served");
}
