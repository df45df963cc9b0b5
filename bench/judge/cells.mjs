// A suite is a JSON file: { targets, plants, traces, figures }. Each trace on each plant is one cell.
import { readFileSync } from "node:fs";
import { basename, dirname, resolve } from "node:path";
import { workload } from "./plant.mjs";

const SCORED_DAYS = 2;

export const readSuite = (file) => JSON.parse(readFileSync(file, "utf8"));

export function cells(file, suite) {
  return suite.traces.flatMap((trace) =>
    Object.entries(suite.plants).map(([plantName, plant]) => ({
      name: `${basename(trace, ".csv")}/${plantName}`,
      plant,
      load: () => workload(resolve(dirname(file), trace), plant, SCORED_DAYS),
    })),
  );
}
