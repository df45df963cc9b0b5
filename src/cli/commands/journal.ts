import { type Command, Option } from "commander";
import manifest from "../../../package.json" with { type: "json" };
import { loadConfig } from "../../config/config.ts";
import { recordedReason } from "../../daemon/explain/decision-lines.ts";
import { encode } from "../../daemon/journal/records.ts";
import { replayJournal } from "../../daemon/journal/replay.ts";
import { type Entry, lastEntries, type Selection } from "../../daemon/journal/search.ts";
import { journalDirectory, segmentPaths } from "../../daemon/journal/segments.ts";
import { Failure } from "../../util/errors.ts";
import { countOf } from "../../util/format.ts";
import { wholeNumber } from "../options.ts";
import { examples, note, printJson } from "../output.ts";

interface Options extends Selection {
  readonly config: string;
  readonly replay?: boolean;
  readonly json?: boolean;
}

const MAX_ENTRIES = 100_000;

const timeText = (time: number): string => `${new Date(1000 * time).toISOString().slice(0, 19)}Z`;

function entryText(entry: Entry): string {
  if (entry.kind === "event") return entry.text;
  const { previous, replicas } = entry.decision;
  return `${entry.target} ${previous ?? "?"} → ${replicas}: ${recordedReason(entry.decision)}`;
}

async function list(directory: string, options: Options): Promise<void> {
  const { entries, gaps } = await lastEntries(directory, options);
  for (const gap of gaps) note(gap);
  if (options.json) {
    const worded = entries.map((entry) =>
      entry.kind === "event" ? entry : { ...entry, reason: recordedReason(entry.decision) },
    );
    return printJson({ entries: worded, gaps });
  }
  for (const entry of entries) process.stdout.write(`${timeText(entry.time)}  ${entryText(entry)}\n`);
  if (entries.length === 0)
    note(options.all ? "nothing is recorded" : "no change is recorded; --all lists every decision");
}

async function replay(directory: string, { json }: Options): Promise<void> {
  const result = await replayJournal(directory, manifest.version);
  for (const gap of result.gaps) note(gap);
  if (result.decisions === 0) throw new Failure(`${directory}: holds no decision that can be replayed`);
  if (result.different > 0) process.exitCode = 1;
  if (json) return printJson(result);
  for (const { time, target, recorded, replayed } of result.differences)
    process.stdout.write(
      `${timeText(time)}  ${target}\n  recorded ${encode(recorded)}\n  replayed ${encode(replayed)}\n`,
    );
  const verdict = result.different > 0 ? `${result.different} came out differently` : "all came out the same";
  process.stdout.write(`replayed ${countOf(result.decisions, "decision")}: ${verdict}\n`);
}

async function journal(options: Options): Promise<void> {
  const directory = journalDirectory(loadConfig(options.config).state.directory);
  if ((await segmentPaths(directory)).length === 0)
    throw new Failure(
      `${directory}: there is no journal yet; \`run\` writes it every 5 minutes and when it stops. A dry run writes none: while it runs, its dashboard and \`explain\` have its decisions`,
    );
  await (options.replay ? replay : list)(directory, options);
}

export function define(command: Command): void {
  command
    .requiredOption("--config <file>", "the daemon's config, which says where the journal is")
    .option("--target <name>", "list only this target")
    .option("--all", "also list the decisions that changed nothing")
    .option("--last <count>", "how many entries to list", wholeNumber(1, MAX_ENTRIES), 100)
    .addOption(
      new Option("--replay", "take every step again, and report any difference").conflicts(["target", "all", "last"]),
    )
    .option("--json", "print one JSON document")
    .addHelpText("after", examples("fuzzyscale journal --config fuzzyscale.yml --target gatherer --last 20"))
    .action(journal);
}
