// `npm run test:cluster`: the product on a real Docker Swarm, in two emulated nodes. See docs/contributing.md.
import { existsSync, readdirSync } from "node:fs";
import { join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { Option, program } from "commander";
import { ARCHITECTURES } from "./architectures.js";
import { buildCard } from "./card/card.js";
import { buildStandIns } from "./images/stand-ins.js";
import { missingNeeds } from "./needs.js";
import { openNetwork, runInside } from "./network.js";
import { STEPS, stepsNamed } from "./scenario.js";
import { createTestbed } from "./testbed.js";

const KEEP_HOURS = 4;
const here = (path) => fileURLToPath(new URL(path, import.meta.url));
const runStepsIn = (folder, steps) => runInside(folder, [process.execPath, here("inside.js"), folder, ...steps]);

function archivesIn(folder) {
  const names = existsSync(folder) ? readdirSync(folder).filter((name) => name.endsWith(".tar")) : [];
  if (names.length === 0) throw new Error(`${folder}: found no *.tar from \`docker save\``);
  return names.sort().map((name) => resolve(folder, name));
}

async function runWithNewGuests(steps, { arch, images, cli, keep }) {
  const architecture = ARCHITECTURES[arch];
  const missing = missingNeeds(architecture);
  if (missing.length > 0) throw new Error(`this machine lacks:\n  ${missing.join("\n  ")}`);
  if (!existsSync(cli)) throw new Error(`${cli} does not exist; run \`npm run build\``);
  const realImages = images === undefined ? [] : archivesIn(images);
  const card = await buildCard(architecture, [await buildStandIns(architecture), ...realImages]);

  const folder = await createTestbed({ architecture: arch, card, cli: resolve(cli) });
  const close = await openNetwork(folder);
  try {
    console.log(`The product's output goes to ${join(folder, "commands.log")}`);
    const exitCode = await runStepsIn(folder, steps);
    if (keep) {
      console.log(`The guests run until Ctrl-C, or for ${KEEP_HOURS} hours. To repeat a step, or to look around:`);
      console.log(
        `  npm run test:cluster -- --in ${folder} STEP\n  docker -H unix://${folder}/manager.sock service ls`,
      );
      await sleep(KEEP_HOURS * 3600_000);
    }
    return exitCode;
  } finally {
    await close();
  }
}

program
  .name("npm run test:cluster --")
  .argument("[steps...]", `steps, or ranges such as ..up (default: all): ${Object.keys(STEPS).join(", ")}`)
  .addOption(new Option("--arch <name>", "the guests' CPU").choices(Object.keys(ARCHITECTURES)).default("amd64"))
  .option("--images <folder>", "real images as *.tar from `docker save`, which replace the stand-ins of their names")
  .option("--cli <file>", "the build to test", here("../../dist/cli.js"))
  .option("--keep", "leave the guests running afterwards")
  .addOption(
    new Option("--in <folder>", "use the guests that --keep left").conflicts(["arch", "images", "cli", "keep"]),
  )
  .parse();

try {
  const [steps, options] = [stepsNamed(program.args), program.opts()];
  process.exitCode = await (options.in ? runStepsIn(resolve(options.in), steps) : runWithNewGuests(steps, options));
} catch (error) {
  console.error(`test:cluster: ${error.message}`);
  process.exitCode = 2;
}
