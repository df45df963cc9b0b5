import { join } from "node:path";
import type { Command } from "commander";
import { csvFiles, plotFiles } from "../../traffic/experiment/files.ts";
import type { Step } from "../../traffic/experiment/step.ts";
import { conclusionOf, stepLine, tableOf } from "../../traffic/experiment/table.ts";
import { seriesOf, verdictOf } from "../../traffic/experiment/verdict.ts";
import { stopSignal } from "../../util/async.ts";
import { Failure } from "../../util/errors.ts";
import { writeFileAtomically } from "../../util/files.ts";
import { countOf, formatDuration } from "../../util/format.ts";
import { printTables } from "../../util/terminal.ts";
import { examples, note, prepareDirectory, printJson, writeFiles } from "../output.ts";
import { liveLine, liveLog, withProgressBar } from "../progress.ts";
import { addExperimentOptions, type Flags } from "./experiment/options.ts";
import { type Plan, planOf } from "./experiment/plan.ts";

/** Adds to `steps` as they come, so that the caller has them however this ends. */
function measure({ sweeps, window }: Plan, flags: Flags, steps: Step[]): Promise<void> {
  const { vehicles: counts, hold = null, objective, out } = flags;
  const signal = stopSignal();
  return withProgressBar(async (onProgress) => {
    async function onStep(step: Step): Promise<void> {
      steps.push(step);
      // In case we are killed. A fault in writing is reported at the end, when all is written again.
      const files = Object.entries(csvFiles(steps));
      await Promise.allSettled(files.map(([name, text]) => writeFileAtomically(join(out, name), text)));
      liveLine.keep(stepLine(step));
      onProgress(steps.length / (counts.length * sweeps.length));
    }
    try {
      for (const one of sweeps)
        if (!signal.aborted) await one({ counts, hold, window, objective, log: liveLog, signal, onStep });
    } catch (error) {
      // Ctrl-C cuts short whatever was being started or read.
      if (!(signal.aborted && error instanceof Failure)) throw error;
    }
  });
}

async function run(flags: Flags): Promise<void> {
  const { vehicles, hold, objective, out } = flags;
  const plan = planOf(flags);
  await prepareDirectory(out);
  const planned = vehicles.length * plan.sweeps.length;
  const held = hold === undefined ? "until the scaler settles" : `for ${formatDuration(hold)}`;
  note(`${countOf(planned, "step")} ${plan.where}, each held ${held}.`);

  const steps: Step[] = [];
  try {
    await measure(plan, flags, steps);
  } finally {
    if (steps.length > 0) await writeFiles(out, { ...csvFiles(steps), ...plotFiles(steps, objective) });
  }
  const complete = steps.length === planned;
  if (!complete) note(`Stopped after ${steps.length} of ${countOf(planned, "step")}.`);
  if (flags.json) {
    printJson({ objective, window: plan.window, complete, verdicts: seriesOf(steps).map(verdictOf), steps });
  } else if (steps.length > 0) {
    printTables([tableOf(steps), conclusionOf(steps, objective).map((line) => [line])]);
  }
}

export function define(command: Command): void {
  addExperimentOptions(command)
    .addHelpText(
      "after",
      examples(
        "fuzzyscale experiment --decision both --out results",
        "fuzzyscale cluster open   # in another terminal, for --status on the stack",
        "fuzzyscale experiment --vehicles 10:100:10 --out results \\",
        "  --broker mqtt://manager.local:1883 --user fleet --password-file fleet-password \\",
        "  --metrics http://manager.local:8080/function/metrics/appmetrics --status http://127.0.0.1:9470",
      ),
    )
    .action(run);
}
