import type { Command } from "commander";
import type { Config } from "../../config/config.ts";
import { type Explanation, journalOnDisk, lookUp, whyUnexplained } from "../../daemon/explain/explanation.ts";
import { roughly } from "../../daemon/explain/outcome.ts";
import { journalDirectory } from "../../daemon/journal/segments.ts";
import type { Status } from "../../daemon/status.ts";
import { paint } from "../../util/colour.ts";
import { InputError } from "../../util/errors.ts";
import { printable, widthOf, wrap } from "../../util/terminal.ts";
import { SYSTEM_CLOCK } from "../../util/time.ts";
import { localTime, parseSpan, type Span } from "../at-option.ts";
import {
  type AskDaemon,
  addDaemonOptions,
  type DaemonAddressOptions,
  targetPath,
  withDaemonOrFiles,
} from "../daemon-client.ts";
import { type Overview, overviewOf, targetsOnDisk } from "../explain-all.ts";
import { examples, note, printJson } from "../output.ts";

interface Options extends DaemonAddressOptions {
  readonly at?: Span;
  readonly json?: boolean;
}

/** The journal, through a running daemon or on disk. */
interface Reader {
  /** Explains the last decision up to a time, or the last of all. An `InputError` says that there is none. */
  explain(target: string, time: number | undefined): Promise<Explanation>;
  targets(span: Span | undefined): Promise<string[]>;
}

function diskReader({ state, window, interval, targets, dryRun }: Config): Reader {
  const directory = journalDirectory(state.directory);
  const source = { journal: journalOnDisk(directory), window, interval, dryRun: false, now: null };
  const names = targets.map(({ name }) => name);
  return {
    async explain(target, time = Infinity) {
      const explanation = await lookUp(source, target, time);
      if (explanation) return explanation;
      throw new InputError(
        `${directory}: ${whyUnexplained(target, names)}${dryRun ? "; a dry run's decisions end with it" : ""}`,
      );
    },
    targets: async (span) => [...new Set([...names, ...(await targetsOnDisk(directory, span))])],
  };
}

function daemonReader(ask: AskDaemon): Reader {
  return {
    explain(target, time) {
      const path = targetPath(target, "explain") + (time === undefined ? "" : `?at=${time}`);
      return ask<Explanation>({ path, expected: "headline" });
    },
    targets: async () => Object.keys((await ask<Status>({ path: "/status", expected: "targets" })).targets),
  };
}

function withReader<T>(options: Options, work: (reader: Reader) => Promise<T>): Promise<T> {
  return withDaemonOrFiles(options, {
    fromDaemon: (ask) => work(daemonReader(ask)),
    fromFiles: (config) => work(diskReader(config)),
    lag: "reading the journal on disk, where a running daemon's last 5 minutes are missing",
  });
}

/** Of all the rounds in the minute that someone names, they mean the one that changed something. */
async function explanationIn(reader: Reader, target: string, span: Span | undefined): Promise<Explanation> {
  const last = await reader.explain(target, span?.to);
  const changed = last.lastChange?.time;
  const isInSpan = span && changed !== undefined && changed >= span.from && changed !== last.time;
  return isInSpan ? reader.explain(target, changed) : last;
}

async function overviewIn(reader: Reader, span: Span | undefined): Promise<Overview> {
  let unrecorded: InputError | undefined;
  const overview = await overviewOf(await reader.targets(span), span, (target, time) =>
    reader.explain(target, time).catch((error: unknown) => {
      if (!(error instanceof InputError)) throw error;
      unrecorded ??= error;
      return null;
    }),
  );
  if (overview.changes.length + overview.unchanged.length > 0) return overview;
  throw unrecorded ?? new InputError("no decision is recorded up to that time");
}

function linesOf({ time, headline, sections, lastChange }: Explanation): string[] {
  const width = widthOf(process.stdout);
  const ago = roughly(Math.max(0, Math.round(SYSTEM_CLOCK.wall() - time)));
  const lines = [
    paint("bold", printable(headline)),
    `at ${localTime(time)}, ${ago} ago`,
    ...sections.flatMap(({ title, lines }) => [
      "",
      paint("bold", printable(title)),
      ...lines.flatMap((line) => wrap(printable(line), width, "  ")),
    ]),
  ];
  if (!lastChange || lastChange.time === time) return lines;
  return [...lines, `  for all of it, ask with --at "${localTime(lastChange.time)}"`];
}

/** Each decision's headline and first section. */
function overviewLines({ changes, unchanged, omitted }: Overview): string[] {
  const width = widthOf(process.stdout);
  const entry = ({ time, headline, sections: [story], lastChange }: Explanation): string[] => [
    ...wrap(printable(headline), width, `  ${localTime(time)}  `),
    ...(story?.lines ?? []).flatMap((line) => wrap(printable(line), width, "    ")),
    ...(lastChange && lastChange.time !== time ? [`    last changed at ${localTime(lastChange.time)}`] : []),
  ];
  const block = (title: string, lines: string[]): string[] =>
    lines.length > 0 ? [paint("bold", title), ...lines, ""] : [];
  const [first] = [...changes, ...unchanged];
  return [
    ...block("Changes", changes.length > 0 ? changes.flatMap(entry) : ["  none"]),
    ...block("Unchanged", unchanged.flatMap(entry)),
    ...block(
      "Not shown",
      omitted.flatMap(({ target, reason }) => wrap(printable(`${target}: ${reason}`), width, "  ")),
    ),
    ...(first
      ? [`For all of one decision, name its target: ${printable(first.target)} --at "${localTime(first.time)}"`]
      : []),
  ];
}

function print<Result extends Pick<Explanation, "gaps">>(
  result: Result,
  lines: (result: Result) => string[],
  { json }: Options,
): void {
  for (const gap of result.gaps) note(printable(gap));
  if (json) printJson(result);
  else process.stdout.write(`${lines(result).join("\n")}\n`);
}

async function explain(target: string | undefined, options: Options): Promise<void> {
  const { at } = options;
  if (target === undefined)
    return print(await withReader(options, (reader) => overviewIn(reader, at)), overviewLines, options);
  // A name that no target can have is refused before anything is asked.
  targetPath(target, "explain");
  print(await withReader(options, (reader) => explanationIn(reader, target, at)), linesOf, options);
}

export function define(command: Command): void {
  command
    .argument("[target]", "the target's name (default: all targets, in brief, changes first)")
    .option("--at <time>", 'as 14:32, "2026-12-25 14:32" or "10m ago" (default: now)', (text) =>
      parseSpan(text, SYSTEM_CLOCK.wall()),
    );
  addDaemonOptions(command, { needsToken: false })
    .option("--json", "print one JSON document")
    .addHelpText(
      "after",
      examples(
        "fuzzyscale explain gatherer --config fuzzyscale.yml",
        "fuzzyscale explain gatherer --at 14:32 --cluster cluster.yml",
        "fuzzyscale explain --at 14:32 --config fuzzyscale.yml",
      ),
    )
    .action(explain);
}
