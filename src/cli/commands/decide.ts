import { once } from "node:events";
import type { Command } from "commander";
import { answerOf, MAX_LINE_LENGTH, parseObservation } from "../../adapters/protocol.ts";
import { loadConfig } from "../../config/config.ts";
import { adoptHistory, createKnowledge } from "../../core/knowledge.ts";
import { hasPolicy } from "../../core/settings.ts";
import { step } from "../../core/step.ts";
import { readTrace, type TraceOptions } from "../../traces/read-trace.ts";
import { linesOf } from "../../util/lines.ts";
import { addTraceOptions } from "../options.ts";
import { examples } from "../output.ts";

interface Options extends TraceOptions {
  readonly config: string;
  readonly history?: string;
}

async function decide(options: Options): Promise<void> {
  const config = loadConfig(options.config);
  const knowledge = createKnowledge();
  if (options.history !== undefined) {
    const history = await readTrace(options.history, options);
    for (const { name } of config.targets.filter(hasPolicy)) adoptHistory(knowledge, name, history);
  }
  for await (const line of linesOf(process.stdin.setEncoding("utf8"), MAX_LINE_LENGTH)) {
    const observation = parseObservation(line);
    const answer = "error" in observation ? observation : answerOf(step(config, knowledge, observation).decision);
    if (!process.stdout.write(`${JSON.stringify(answer)}\n`)) await once(process.stdout, "drain");
  }
}

export function define(command: Command): void {
  command
    .requiredOption("--config <file>", "the targets and their objectives")
    .option("--history <trace>", "past load to calibrate every target on");
  addTraceOptions(command, "history")
    .addHelpText(
      "after",
      examples(`echo '{"time":0,"targets":{"app":{"rate":12.5}}}' | fuzzyscale decide --config app.yml`),
    )
    .action(decide);
}
