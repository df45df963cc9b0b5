// What a target's series say about its traffic. Both monitors end here.
import type { LatencyHistogram, Outcomes, Traffic } from "../../core/observation.ts";
import { quote } from "../../util/format.ts";
import { type Buckets, bucketsOf, countWithin, tailOf } from "./buckets.ts";
import type { Figures } from "./counter-window.ts";
import { inFlightOf } from "./cross-check.ts";
import type { Counters, MonitoredTarget, Reading, Value } from "./monitor.ts";
import type { Candidates, Preset, Selection } from "./presets.ts";
import { named, type Sample, total } from "./sample.ts";

export interface Notice {
  /** The value that it concerns, if only one. A custom query for that value makes the notice moot. */
  readonly about?: Value;
  readonly text: string;
  /** The series are there, and cannot be true. */
  readonly isContradiction?: boolean;
}

export interface Assessment {
  readonly traffic: Omit<Reading, "notices">;
  readonly notices: readonly Notice[];
}

export const UNKNOWN: Traffic & Outcomes & { readonly span: 0 } = {
  rate: null,
  throughput: null,
  meanLatency: null,
  lateShare: null,
  serviceTime: null,
  inFlight: null,
  refusedShare: null,
  failedShare: null,
  servedLatency: null,
  histogram: null,
  span: 0,
};

const statusOf = ({ labels }: Sample): string => labels.code ?? labels.outcome ?? "";
const refused = (sample: Sample): boolean => /^(429|503|refused)$/.test(statusOf(sample));
/** Refused ones too. Traefik gives 499 to a call that its caller gave up on. */
export const failed = (sample: Sample): boolean => /^(5..|429|499|error|refused|failed)$/.test(statusOf(sample));

/** Whether the page knows the target at all. If not, its silence says nothing about the load. */
export function isPresent({ arrivals, listing }: Preset, samples: readonly Sample[]): boolean {
  return samples.some(({ name }) => name === arrivals || name === listing);
}

export function absence(candidates: Candidates, source: string): Notice {
  const [{ filter, preset }] = candidates;
  // The gateway's come first, since more people have them.
  const presets = candidates.map(({ preset }) => preset).reverse();
  const series = presets.flatMap(({ arrivals, listing }) => (listing ? [arrivals, listing] : arrivals)).join(" or ");
  const pages = presets.map(({ page }) => page).join(" or ");
  const owner = filter ? ` with ${filter.label} ${filter.values.map((value) => quote(value)).join(" or ")}` : "";
  const naming = preset.proxy
    ? `, that it has ${preset.proxy.setUp}, that the service has had a call under this name or else metrics.service has its name`
    : ", that the function is deployed under this name and platform.namespace";
  const deployed = filter ? naming : "";
  return {
    about: "rate",
    text: `${source} has no ${series}${owner}, so the load is unknown; check that ${pages} is scraped${deployed}, and that metrics.preset is right`,
  };
}

function meanOf(rates: readonly Sample[], histogram: string): number | null {
  const sum = total(rates, `${histogram}_sum`);
  const count = total(rates, `${histogram}_count`);
  return sum !== null && count ? sum / count : null;
}

const asShare = (value: number): number => Math.min(1, Math.max(0, value));

/** How the calls ended, each per second. */
interface Ends {
  readonly all: number;
  readonly refusals: number;
  readonly errors: number;
  /** Those of the refusals that the counter of completions leaves out. */
  readonly dropped: number;
}

function endsOf(preset: Preset, rates: readonly Sample[]): Ends {
  const dropped = total(rates, preset.dropped) ?? 0;
  const ends = { all: dropped, refusals: dropped, errors: 0, dropped };
  for (const sample of named(rates, preset.completions)) {
    ends.all += sample.value;
    if (refused(sample)) ends.refusals += sample.value;
    else if (failed(sample)) ends.errors += sample.value;
  }
  return ends;
}

/** The calls that succeeded, each figure per second. */
interface Successes {
  readonly count: number;
  /** Their time, if it can be told from that of the others. */
  readonly seconds: number | null;
  /** They also hold `hidden` failures, which are taken to have been quick. */
  readonly buckets: Buckets;
  readonly hidden: number;
}

function successesOf({ latency, timesRefusals = true }: Preset, rates: readonly Sample[], ends: Ends): Successes {
  const good = (part: string): Sample[] => named(rates, `${latency}_${part}`).filter((sample) => !failed(sample));
  const buckets = bucketsOf(good("bucket"));
  const [count, seconds] = [total(good("count"), `${latency}_count`) ?? 0, total(good("sum"), `${latency}_sum`)];
  if (named(rates, `${latency}_count`).some(statusOf)) return { count, seconds, buckets, hidden: 0 };
  const last = buckets.finite.at(-1);
  if (ends.dropped > 0 && last) {
    // Their callers report them as having waited just past the last bound.
    const reported = Math.min(count - last.within, (count * ends.dropped) / ends.all);
    return {
      count: count - reported,
      seconds: seconds && Math.max(0, seconds - reported * last.bound),
      buckets,
      hidden: 0,
    };
  }
  // Buckets without a status cannot tell which failures were slow. To take them for quick is safe for a share. It is
  // not for a mean, which a few timeouts would multiply: only a refusal is sure to be quick.
  const hidden = ends.errors + (timesRefusals ? ends.refusals - ends.dropped : 0);
  return { count: count - hidden, seconds: ends.errors > 0 ? null : seconds, buckets, hidden };
}

function interpolatedLateShare(
  preset: Preset,
  rates: readonly Sample[],
  objective: number,
  ends: Ends,
  { buckets, hidden }: Successes,
): number | null {
  const untimed = preset.timesRefusals === false ? ends.refusals : 0;
  const count = (total(rates, `${preset.latency}_count`) ?? 0) + untimed;
  const hasBuckets = total(rates, `${preset.latency}_bucket`) !== null;
  const share = count && hasBuckets ? asShare(1 - (countWithin(buckets, objective) - hidden) / count) : null;
  // Callers report a dropped request only when they give up on it, if ever. Adding the shares would count it twice.
  return ends.dropped > 0 ? Math.max(share ?? 0, ends.dropped / ends.all) : share;
}

function histogramOf({ count, buckets, hidden }: Successes): LatencyHistogram | null {
  let share = 0;
  const shares = buckets.finite.map(({ bound, within }) => {
    // Five decimals show one call in 100,000, and keep the journal small.
    share = Math.max(share, Math.round(asShare((within - hidden) / count) * 1e5) / 1e5);
    return [bound, share] as const;
  });
  return shares.length > 0 ? shares : null;
}

/** Rates that should cancel leave a trace of about this much of themselves. */
const RESIDUE = 1e-6;

function outcomesOf(preset: Preset, rates: readonly Sample[], ends: Ends, successes: Successes): Outcomes {
  const { count, seconds } = successes;
  const hasSuccesses = count > RESIDUE * ends.all;
  const parts = preset.servedParts?.map((part) => meanOf(rates, part)) ?? [
    hasSuccesses && seconds !== null ? seconds / count : null,
  ];
  return {
    refusedShare: ends.all ? ends.refusals / ends.all : null,
    failedShare: ends.all ? ends.errors / ends.all : null,
    servedLatency: parts.reduce((sum, part) => (sum === null || part === null ? null : sum + part)),
    histogram: hasSuccesses ? histogramOf(successes) : null,
  };
}

/** The mean calls at a replica that still count as one, since the replicas are not counted over the same time. */
const ONE_AT_A_TIME = 1.25;

/**
 * Where no limit is stated, async calls are handed out one for each replica, and their wait must not pass for service.
 * Other calls may queue inside the replicas, so it holds only while those have no more than one.
 */
function serviceTimeOf(selection: Selection, rates: readonly Sample[], levels: readonly Sample[]): number | null {
  const { service, queue } = selection.preset;
  if (!service) return null;
  const replicas = total(levels, queue?.backlog) === null ? 0 : (total(levels, queue?.replicas) ?? 0);
  const isAlone = (total(rates, `${service}_sum`) ?? 0) < ONE_AT_A_TIME * replicas;
  return selection.hasServiceTime || isAlone ? meanOf(rates, service) : null;
}

function slowCallsOf({ service, latency }: Preset, rates: readonly Sample[]): number | undefined {
  // The router's service time has only the bucket +Inf.
  const duration = bucketsOf(named(rates, `${service}_bucket`)).finite.length > 0 ? service : latency;
  return tailOf(bucketsOf(named(rates, `${duration}_bucket`)), total(rates, `${duration}_sum`) ?? 0);
}

function countersOf(preset: Preset, { counts, countedAt }: Figures, objective: number): Counters | undefined {
  if (!counts) return undefined;
  const ends = endsOf(preset, counts);
  const late = countedAt === objective ? total(counts, preset.lateness?.late) : null;
  const { count, buckets, hidden } = successesOf(preset, counts, ends);
  const atBound = hidden + ends.dropped === 0 ? buckets.finite.find(({ bound }) => bound === objective) : undefined;
  const byBucket = ends.all === 0 ? 0 : atBound && count - atBound.within;
  const slow = late === null ? (byBucket ?? null) : late - ends.refusals - ends.errors;
  const source = `${preset.completions} ${objective} ${late === null ? "bucket" : "exact"}`;
  return { source, ended: ends.all, refused: ends.refusals, failed: ends.errors, slow };
}

/** So many calls may all hang, but it is likelier that the series of their ends are not collected. */
const MAX_CALLS_BEFORE_FIRST_END = 1000;

/** `source` names where the series came from, such as "Prometheus". */
export function assess(target: MonitoredTarget, selection: Selection, figures: Figures, source: string): Assessment {
  const { preset } = selection;
  const { rates, levels, span, contradiction } = figures;
  if (contradiction) {
    const text = `the metrics of ${target.name} in ${source} cannot be true: ${contradiction.cause}, so the load is unknown; ${contradiction.fix}`;
    return { traffic: UNKNOWN, notices: [{ text, isContradiction: true }] };
  }
  const notices: Notice[] = [];
  const lacks = (about: Value, series: string, what: string): void => {
    const text = `${source} has no ${series} of ${target.name}, so ${what} unknown; check that all of ${preset.page} is scraped`;
    notices.push({ about, text });
  };
  const lacksEnds =
    !preset.inFlight &&
    total(levels, preset.completions) === null &&
    (total(levels, preset.arrivals) ?? 0) > MAX_CALLS_BEFORE_FIRST_END;
  if (lacksEnds) lacks("inFlight", preset.completions, "its calls in flight are");
  const inFlight = lacksEnds ? null : inFlightOf(preset, levels);
  if (rates === null) return { traffic: { ...UNKNOWN, inFlight }, notices };

  // A counter that a listed function lacks has had nothing to count.
  const rateOf = (counter: string): number | null => total(rates, counter) ?? (preset.listing ? 0 : null);
  const ends = endsOf(preset, rates);
  const successes = successesOf(preset, rates, ends);
  const outcomes = outcomesOf(preset, rates, ends, successes);
  const late = figures.countedAt === target.slo.latency ? total(rates, preset.lateness?.late) : null;
  const exact = late !== null && ends.all ? asShare(late / ends.all) : null;
  const lateShare = exact ?? interpolatedLateShare(preset, rates, target.slo.latency, ends, successes);
  if (lateShare === null && ends.all > 0 && !preset.slidingMean && total(rates, `${preset.latency}_bucket`) === null)
    lacks("lateShare", `${preset.latency}_bucket`, "its late share is");
  const arrivals = rateOf(preset.arrivals);
  const backlog = total(levels, preset.queue?.backlog);
  return {
    traffic: {
      ...(preset.queue && backlog !== null && { backlog, queueWait: meanOf(rates, preset.queue.wait) }),
      rate: arrivals === null ? null : Math.max(0, arrivals + figures.pileUp),
      throughput: lacksEnds || rateOf(preset.completions) === null ? null : ends.all,
      meanLatency: meanOf(rates, preset.latency),
      lateShare,
      serviceTime: serviceTimeOf(selection, rates, levels),
      inFlight,
      ...outcomes,
      histogram: exact === null ? outcomes.histogram : null,
      slowCalls: slowCallsOf(preset, rates),
      counters: lacksEnds ? undefined : countersOf(preset, figures, target.slo.latency),
      span,
    },
    notices,
  };
}
