import type { Command } from "commander";
import { examples } from "../help.ts";
import { writeFiles } from "../out-directory.ts";
import { note, printJson, printTables } from "../output.ts";
import { addBacktestOptions, type Options } from "./backtest/options.ts";
import { type Output, ofCluster, ofOneTarget } from "./backtest/replays.ts";

/** No trace holds these two, and every figure rests on them. */
const TELLING = { "--service-time": "the service time", "--objective": "the objective" };

function noteNextSteps({ assumed }: Output, { out }: Options): void {
  const guessed = Object.entries(TELLING).filter(([flag]) => assumed.includes(flag));
  const [flags, words] = [guessed.map(([flag]) => flag), guessed.map(([, name]) => name)];
  const steps = [
    ...(guessed.length > 0 ? [`This run made up ${words.join(" and ")}; give yours with ${flags.join(" and ")}.`] : []),
    ...(out === undefined ? ["For charts, add --out DIRECTORY."] : []),
  ];
  if (steps.length > 0) note(`\n${steps.join(" ")}`);
}

async function run(options: Options): Promise<void> {
  const output = await (options.nodes === undefined ? ofOneTarget(options) : ofCluster(options, options.nodes));
  if (options.out !== undefined) await writeFiles(options.out, output.files());
  if (options.json) printJson(output.document);
  else if (options.csv) process.stdout.write(output.csv);
  else {
    printTables([...output.tables, output.verdicts.map((verdict) => [verdict])]);
    noteNextSteps(output, options);
  }
}

export function define(command: Command): void {
  // This hook comes first, so that the checks of the flags find the file under --trace.
  command.argument("[trace]", "a CSV or JSON file of past load; short for --trace").hook("preAction", ({ args }) => {
    if (args.length > 0) command.setOptionValue("trace", [...(command.opts<Options>().trace ?? []), ...args]);
  });
  addBacktestOptions(command)
    .addHelpText(
      "after",
      examples(
        "fuzzyscale backtest requests.csv",
        "fuzzyscale backtest requests.csv --service-time 250ms --objective 2s --replicas 1:20 --tune --out report",
        "fuzzyscale backtest --config fuzzyscale.yml --from 7d --service-time 80ms --scale 2",
        "fuzzyscale backtest --config fuzzyscale.yml --nodes 4 --trace web=web.csv --trace api=api.csv --fail 2@6h+30m",
      ),
    )
    .action(() => run(command.opts<Options>()));
}
