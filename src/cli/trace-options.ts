import { type Command, Option } from "commander";

/** The flags that say how to read a trace. Their values are a `TraceOptions`. */
export function addTraceOptions(command: Command): Command {
  return command
    .option("--column <name>", "the trace's value column, if it has several")
    .addOption(
      new Option("--unit <unit>", "whether the trace's values are per second or per interval").choices([
        "rate",
        "count",
      ]),
    );
}
