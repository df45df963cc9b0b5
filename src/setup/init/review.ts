// Runs `doctor` on a draft, fixes what the config itself can, and keeps the rest as warnings.
import { parse } from "yaml";
import { type Config, configSchema } from "../../config/config.ts";
import { formatDuration } from "../../util/format.ts";
import { thisHost } from "../doctor/docker.ts";
import { type Facts, gatherFacts, runChecks } from "../doctor/doctor.ts";
import { unmeasuredAsyncCalls } from "../doctor/platform.ts";
import { configText, type Draft } from "./config-text.ts";
import { pageBeside } from "./monitor-search.ts";
import { WAIT } from "./survey.ts";

const SCRAPES_PER_WINDOW = 4;
const MAX_WINDOW = 3600;
/** One cause, such as a page that is not scraped, may be found for every target. */
const MAX_WARNINGS_PER_CHECK = 5;

function loaded(draft: Draft, directory: string): Config {
  return configSchema(directory).parse(parse(configText(draft)));
}

function fitToPrometheus({ config, prometheus, series }: Facts): Pick<Draft, "window" | "history"> {
  const sources = series.flatMap((one) => one.series.value?.sources ?? []);
  const slowest = (prometheus.pages.value ?? [])
    .filter(({ job, instance }) => sources.some((source) => source.job === job && source.instance === instance))
    .reduce((most, { interval }) => Math.max(most, interval ?? 0), 0);
  const window = Math.min(SCRAPES_PER_WINDOW * slowest, MAX_WINDOW);
  const kept = prometheus.retention.value?.time ?? Infinity;
  const scrapes = `Prometheus scrapes every ${formatDuration(slowest)}, and a window needs ${SCRAPES_PER_WINDOW} scrapes. Quicker scrapes allow a shorter one, and quicker scaling.`;
  return {
    window: window > config.window ? { value: window, origin: scrapes } : undefined,
    history: kept < config.calibration.history ? { value: kept, origin: "All that Prometheus keeps." } : undefined,
  };
}

function capped(warnings: readonly string[], whereElse: string): readonly string[] {
  const more = warnings.length - MAX_WARNINGS_PER_CHECK;
  return more > 0 ? [...warnings.slice(0, MAX_WARNINGS_PER_CHECK), `and ${more} more like it; ${whereElse}`] : warnings;
}

function warningsOf(facts: Facts, hasMonitor: boolean): string[] {
  const findings = runChecks(facts).filter((result) => result.status === "finding");
  return [...new Set(findings.map(({ check }) => check))].flatMap((check) => {
    if (check === "series" && !hasMonitor) return [];
    const all = findings.filter((one) => one.check === check).map(({ message, fix }) => `${message}; ${fix}`);
    return capped(all, "`doctor` lists them");
  });
}

/** `directory` is where the file is to be. */
export async function review(draft: Draft, directory: string): Promise<Draft> {
  const { platform } = draft;
  // The checks want a monitor. The page that was tried will do, since what they say of it is dropped.
  const monitor = draft.monitor ?? pageBeside(platform);
  const config = loaded(draft, directory);
  if (!monitor) return draft;
  const facts = await gatherFacts({ config: { ...config, platform, monitor }, host: thisHost(), wait: WAIT });
  const fitted = { ...draft, ...fitToPrometheus(facts) };
  const final = { ...facts, config: { ...loaded(fitted, directory), platform, monitor } };
  const unmeasured = unmeasuredAsyncCalls(final).map(({ message }) => message);
  const failing = capped(
    draft.proposals.flatMap((one) => (one.kind === "target" && one.warning ? `${one.name}: ${one.warning}` : [])),
    "the config has each beside its target",
  );
  return { ...fitted, warnings: [...failing, ...warningsOf(final, draft.monitor !== undefined), ...unmeasured] };
}
