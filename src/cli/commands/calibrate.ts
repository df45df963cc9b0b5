import { type Command, Option } from "commander";
import { monitorFor } from "../../adapters/monitors/create-monitor.ts";
import { HISTORY_TIMEOUT } from "../../adapters/monitors/monitor.ts";
import { loadConfig, requireMonitor } from "../../config/config.ts";
import { type Calibration, calibrateSorted, isUsable, placementOf, setsOf } from "../../core/calibration.ts";
import { hasPolicy } from "../../core/settings.ts";
import { readTrace, type TraceOptions } from "../../traces/read-trace.ts";
import { withDeadline } from "../../util/async.ts";
import { Failure, InputError } from "../../util/errors.ts";
import { countOf, formatDuration, formatNumber, quote } from "../../util/format.ts";
import { printTable } from "../../util/terminal.ts";
import { addTraceOptions } from "../options.ts";
import { examples, note, printJson } from "../output.ts";
import { MissingChoice } from "../usage-errors.ts";

interface Options extends TraceOptions {
  readonly trace?: string;
  readonly config?: string;
  readonly target?: string;
  readonly json?: boolean;
}

async function fromMonitor(file: string, name: string | undefined): Promise<Calibration | null> {
  const config = loadConfig(file);
  const candidates = config.targets.filter(hasPolicy);
  const names = candidates.map((target) => target.name).join(", ");
  const target = candidates.find((candidate) => name === undefined || candidate.name === name);
  if (!target)
    throw new InputError(`${file}: no target with a policy is named ${quote(name ?? "")}; there is ${names}`);
  if (name === undefined && candidates.length > 1) note(`Calibrating ${target.name}; --target chooses among ${names}.`);
  const monitor = monitorFor(config, requireMonitor(config, file));
  return withDeadline(HISTORY_TIMEOUT, undefined, (signal) =>
    monitor.calibrate(target, config.calibration.history, signal),
  );
}

async function calibrationFor(options: Options): Promise<Calibration | null> {
  if (options.config !== undefined) return fromMonitor(options.config, options.target);
  if (options.trace === undefined) throw new MissingChoice("give --trace FILE or --config FILE");
  const { rates, step } = await readTrace(options.trace, options);
  return calibrateSorted(rates.sort(), step);
}

async function run(options: Options): Promise<void> {
  const calibration = await calibrationFor(options);
  if (!calibration)
    throw new Failure(
      "the monitor holds no history of this target's load; check its `metrics`, or let it run for a while",
    );
  if (!isUsable(calibration)) note("The load does not vary, so the sets take the safe default width.");
  const sets = setsOf(placementOf(calibration));
  if (options.json) return printJson({ ...calibration, sets });

  const { samples, step, median, stddev, max } = calibration;
  const perSecond = (rate: number): string => `${formatNumber(rate)}/s`;
  printTable([
    ["history", `${formatDuration(samples * step)} (${countOf(samples, "sample")}, ${formatDuration(step)} apart)`],
    ["median", perSecond(median)],
    ["deviation", perSecond(stddev)],
    ["maximum", perSecond(max)],
    ...Object.entries(sets).map(([name, { mean, sigma }]) => [
      `${name} set`,
      `${formatNumber(mean)} ± ${perSecond(sigma)}`,
    ]),
  ]);
}

export function define(command: Command): void {
  command
    .addOption(new Option("--trace <file>", "calibrate on a trace").conflicts(["config", "target"]))
    .addOption(new Option("--config <file>", "calibrate on the history that the config's monitor holds"))
    .option("--target <name>", "the config's target (default: the first)");
  addTraceOptions(command)
    .option("--json", "print one JSON document")
    .addHelpText("after", examples("fuzzyscale calibrate --trace requests.csv"))
    .action(run);
}
