import { basename, dirname } from "node:path";
import type { Command } from "commander";
import { type Config, DEFAULT_LISTEN } from "../../config/config.ts";
import { readDays } from "../../daemon/report/daily-totals.ts";
import { pageOf } from "../../daemon/report/page.ts";
import { periodOf, type Report, type ReportQuery, reportOf, type TargetReport } from "../../daemon/report/report.ts";
import {
  dayTable,
  limitLines,
  spellText,
  summaryOf,
  targetTable,
  targetText,
  titleOf,
} from "../../daemon/report/words.ts";
import { InputError } from "../../util/errors.ts";
import { type Block, textOf, widthOf } from "../../util/terminal.ts";
import { SYSTEM_CLOCK } from "../../util/time.ts";
import {
  addDaemonOptions,
  configIn,
  type DaemonAddressOptions,
  findDaemon,
  type Ways,
  withDaemonOrFiles,
} from "../daemon-client.ts";
import { examples, note, printJson } from "../output.ts";
import { OutputFiles } from "../output-files.ts";

interface Options extends DaemonAddressOptions, ReportQuery {
  readonly json?: boolean;
  readonly html?: string;
}

function find(target: string | undefined, options: Options, config: Config | undefined): Promise<Report> {
  const period = periodOf(options, SYSTEM_CLOCK.wall(), "--");
  // Today is the daemon's to say, since a Pi's date may be another.
  const { from, to, days } = options;
  const query = Object.entries({ from, to, days, target }).filter(
    (pair): pair is [string, string] => pair[1] !== undefined,
  );
  const ways: Ways<Report> = {
    fromDaemon: (ask) => ask<Report>({ path: `/report?${new URLSearchParams(query)}`, expected: "targets" }),
    lag: "reading the totals on disk, where a running daemon's last 15 minutes are missing",
    async fromFiles({ state, dryRun }) {
      if (dryRun) throw new InputError(`${options.config}: a dry run's totals end with it; ask while it runs`);
      return reportOf(period, await readDays(state.directory, period), false, target);
    },
  };
  return withDaemonOrFiles(options, ways, config);
}

/** Only the host is written into a page that may be passed on, since the rest of a URL may hold a secret. */
function dashboardOf(options: Options, config: Config | undefined): string {
  const hasNoPort = options.url === undefined && !config?.api.listen.port;
  return `${hasNoPort ? `http://${DEFAULT_LISTEN}` : new URL(findDaemon(options, config).url).origin}/`;
}

function blocksOf(name: string, target: TargetReport, dryRun: boolean): Block[] {
  const spells = target.spells.flatMap((spell, index): [string, string][] => [
    [index === 0 ? "worst spells" : "", spellText(spell)],
    ["", `  fuzzyscale explain ${name} --at ${spell.at}`],
  ]);
  const limits = limitLines(target).map((line, index): [string, string] => [index === 0 ? "limits" : "", line]);
  return [{ labels: [[name, targetText(target, dryRun)], ...limits, ...spells] }];
}

function print(report: Report): void {
  const targets = Object.entries(report.targets);
  const only = targets.length === 1 ? targets[0]?.[1] : undefined;
  const blocks: Block[] = [
    { prose: [titleOf(report), ...summaryOf(report)] },
    ...(targets.length > 0 ? [{ table: only ? dayTable(only) : targetTable(report) }] : []),
    ...targets.flatMap(([name, target]) => blocksOf(name, target, report.dryRun)),
  ];
  process.stdout.write(textOf(blocks, widthOf(process.stdout)));
}

async function run(target: string | undefined, options: Options): Promise<void> {
  const { html, json } = options;
  const config = configIn(options);
  const report = await find(target, options, config);
  if (html !== undefined) {
    const files = await OutputFiles.open({ command: "report", flag: "--html", directory: dirname(html) }, []);
    await files.save({ [basename(html)]: pageOf(report, dashboardOf(options, config)) });
    note(`wrote ${html}`);
  }
  if (json) printJson(report);
  else print(report);
}

export function define(command: Command): void {
  addDaemonOptions(command.argument("[target]", "only this target"), { needsToken: false })
    .option("--from <date>", "the first day, such as 2026-12-25; days are those of UTC")
    .option("--to <date>", "the last day (default: today)")
    .option("--days <count>", "how many days (default: 7)")
    .option("--json", "print one JSON document")
    .option("--html <file>", "also write it as one page")
    .addHelpText(
      "after",
      examples(
        "fuzzyscale report --config fuzzyscale.yml",
        "fuzzyscale report gatherer --days 30 --html report.html --cluster cluster.yml",
      ),
    )
    .action(run);
}
