import type { Command } from "commander";
import { remark, textOf, widthOf } from "../../util/terminal.ts";
import { examples, printJson, writeFiles } from "../output.ts";
import { addBacktestOptions, type Options } from "./backtest/options.ts";
import { ofCluster, ofOneTarget } from "./backtest/replays.ts";
import { watchForSlips } from "./backtest/slips.ts";

async function run(options: Options): Promise<void> {
  const output = await (options.nodes === undefined ? ofOneTarget(options) : ofCluster(options, options.nodes));
  if (options.out !== undefined) await writeFiles(options.out, output.files());
  if (options.json) printJson(output.document);
  else if (options.csv) process.stdout.write(output.csv);
  else {
    process.stdout.write(textOf(output.blocks, widthOf(process.stdout)));
    if (options.out === undefined) remark("For charts and more figures, add --out DIRECTORY.");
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
  watchForSlips(command);
}
