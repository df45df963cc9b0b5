// The steps of a run, in their order. Each leaves the cluster as the next one needs it, and keeps nothing in memory.
import { timed } from "./report.js";
import { asyncCalls } from "./steps/async-calls.js";
import { backupAndRestore } from "./steps/backup.js";
import { doctor, explain, status } from "./steps/commands.js";
import { powerCut, workerLost } from "./steps/faults.js";
import { badUpdate, deploy, goodUpdate, kills, rollback, scale } from "./steps/function.js";
import { boot, flash, init } from "./steps/set-up.js";
import { vehicles } from "./steps/traffic.js";
import { up, upAgain } from "./steps/up.js";

export const STEPS = {
  init: [init, "`cluster init` describes a manager and a worker"],
  flash: [flash, "`cluster flash` writes their cards"],
  boot: [boot, "they boot, and let the user in"],
  up: [up, "`cluster up` ends with every function answering"],
  "up-again": [upAgain, "a second `up` changes nothing"],
  deploy: [deploy, "the worker pulls a function from `cluster deploy`"],
  scale: [scale, "the daemon scales it up and down, and no call is lost"],
  status: [status, "`status` shows the targets and the nodes"],
  explain: [explain, "`explain` finds the last change"],
  doctor: [doctor, "`doctor --cluster` finds nothing wrong"],
  "bad-update": [badUpdate, "a bad update leaves the old replicas serving"],
  rollback: [rollback, "one that fails after its trial is rolled back, whatever count was asked for meanwhile"],
  "good-update": [goodUpdate, "a good update keeps the count, and no call is lost"],
  kills: [kills, "a replica comes back from ten kills"],
  async: [asyncCalls, "accepted async calls outlast a kill of the provider"],
  vehicles: [vehicles, "vehicles are answered, and the gatherer is scaled up"],
  "worker-lost": [workerLost, "the worker is lost, and comes back"],
  "power-cut": [powerCut, "both nodes come back from a power cut"],
  restore: [backupAndRestore, "a new manager takes over from a backup"],
};

/** The steps that `words` name, each a step or a range such as `up..scale` or `deploy..`. None means all. */
export function stepsNamed(words) {
  const names = Object.keys(STEPS);
  function indexOf(name) {
    if (!names.includes(name)) throw new Error(`unknown step "${name}"; the steps are ${names.join(", ")}`);
    return names.indexOf(name);
  }
  return (words.length > 0 ? words : [".."]).flatMap((word) => {
    const [from, to = from] = word.split("..");
    const range = names.slice(from ? indexOf(from) : 0, to ? indexOf(to) + 1 : names.length);
    if (range.length === 0) throw new Error(`${word} has no steps, because ${to} comes before ${from}`);
    return range;
  });
}

export async function runSteps(testbed, names) {
  for (const name of names) {
    const [step, title] = STEPS[name];
    await timed(`${name}: ${title}`, () => step(testbed));
  }
}
