import type { Command } from "commander";
import { loadConfig } from "../../config/config.ts";
import { type Explanation, journalOnDisk, lookUp, whyUnexplained } from "../../daemon/explain/explanation.ts";
import { roughly } from "../../daemon/explain/outcome.ts";
import { journalDirectory } from "../../daemon/journal/segments.ts";
import { paint } from "../../util/colour.ts";
import { InputError } from "../../util/errors.ts";
import { Unreachable } from "../../util/http-client.ts";
import { printable, widthOf, wrap } from "../../util/terminal.ts";
import { SYSTEM_CLOCK } from "../../util/time.ts";
import { localTime, parseSpan, type Span } from "../at-option.ts";
import { addDaemonOptions, type DaemonAddressOptions, targetPath, withDaemon } from "../daemon-client.ts";
import { examples, note, printJson } from "../output.ts";

interface Options extends DaemonAddressOptions {
  readonly at?: Span;
  readonly json?: boolean;
}

/** Explains the last decision up to a time, or the last of all. */
type Ask = (time: number | undefined) => Promise<Explanation>;

/** Of all the rounds in the minute that someone names, they mean the one that changed something. */
async function explanationIn(span: Span | undefined, ask: Ask): Promise<Explanation> {
  const last = await ask(span?.to);
  const changed = last.lastChange?.time;
  return span && changed !== undefined && changed >= span.from && changed !== last.time ? ask(changed) : last;
}

function fromDisk(file: string, target: string, at: Span | undefined): Promise<Explanation> {
  const { state, window, interval, targets, dryRun } = loadConfig(file);
  const directory = journalDirectory(state.directory);
  const source = { journal: journalOnDisk(directory), window, interval, dryRun: false, now: null };
  return explanationIn(at, async (time = Infinity) => {
    const explanation = await lookUp(source, target, time);
    if (explanation) return explanation;
    const names = targets.map(({ name }) => name);
    throw new InputError(
      `${directory}: ${whyUnexplained(target, names)}${dryRun ? "; a dry run's decisions end with it" : ""}`,
    );
  });
}

async function find(target: string, options: Options): Promise<Explanation> {
  const { config: file, url, at } = options;
  const route = targetPath(target, "explain");
  const onDisk = file !== undefined && url === undefined ? file : null;
  const mayLag = "reading the journal on disk, where a running daemon's last 5 minutes are missing";
  if (onDisk !== null && loadConfig(onDisk).api.listen.port === 0) {
    note(`api.listen names no port; ${mayLag}`);
    return fromDisk(onDisk, target, at);
  }
  try {
    return await withDaemon(options, (ask) =>
      explanationIn(at, (time) =>
        ask<Explanation>({ path: time === undefined ? route : `${route}?at=${time}`, expected: "headline" }),
      ),
    );
  } catch (error) {
    if (onDisk === null || !(error instanceof Unreachable)) throw error;
    note(`the daemon does not answer; ${mayLag}`);
    return fromDisk(onDisk, target, at);
  }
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

async function explain(target: string, options: Options): Promise<void> {
  const explanation = await find(target, options);
  for (const gap of explanation.gaps) note(printable(gap));
  if (options.json) printJson(explanation);
  else process.stdout.write(`${linesOf(explanation).join("\n")}\n`);
}

export function define(command: Command): void {
  command
    .argument("<target>", "the target's name")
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
      ),
    )
    .action(explain);
}
