// inside.js FOLDER STEP...: the part of a run that happens in the guests' network.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { runSteps } from "./scenario.js";
import { Testbed } from "./testbed.js";

const [folder, ...names] = process.argv.slice(2);
const testbed = new Testbed(folder);

/** The guests are about to go, so what would explain a failure is printed now. */
async function printEvidence() {
  const { manager, guests } = testbed;
  const end = (file) => readFileSync(join(folder, file), "utf8").split("\n").slice(-20).join("\n");
  const tasks =
    "docker service ps --no-trunc --format '{{.Name}} {{.CurrentState}} {{.Error}}' $(docker service ls -q)";
  const engine = "uptime; journalctl --unit docker --grep 'level=(warning|error)' --lines 20 --output cat";
  const logs = (service) => `timeout 60 docker service logs --raw --tail 30 fuzzyscale_${service} 2>&1`;
  const sources = [
    ...guests.map(({ name }) => [`the console of ${name}`, () => end(`${name}.console.log`)]),
    ...guests.map((guest) => [`the engine of ${guest.name}`, () => guest.shell(engine)]),
    ["Swarm's tasks", () => manager.shell(tasks)],
    ...["provider", "daemon"].map((service) => [`the log of ${service}`, () => manager.shell(logs(service))]),
  ];
  for (const [title, read] of sources) {
    try {
      console.error(`\n--- ${title}\n${await read()}`);
    } catch {
      console.error(`\n--- cannot read ${title}`);
    }
  }
}

try {
  await runSteps(testbed, names);
} catch (error) {
  await printEvidence();
  console.error(`\n--- the failure\n${error.stack}`);
  process.exit(1);
}
