import type { LatencyHistogram, Outcomes, Traffic } from "../../core/observation.ts";
import { quote } from "../../util/format.ts";
import type { Reading, Value } from "./monitor.ts";
import type { Candidates, Preset, Selection } from "./presets.ts";
import { named, parseNumber, type Sample, total } from "./sample.ts";

/** What a monitor found of a target's series. */
export interface Figures {
  /** The counters' growth per second over the window, or null if no time has been covered yet. */
  readonly rates: readonly Sample[] | null;
  /** The latest values. */
  readonly levels: readonly Sample[];
  /** Where lateness was counted at one objective all through the window: that, and how the counters grew. */
  readonly counted?: { readonly objective: number; readonly growth: readonly Sample[] } | null;
}

export interface Notice {
  /** The value that it concerns. A custom query for that value makes the notice moot. */
  readonly about: Value;
  readonly text: string;
}

export interface Assessment {
  readonly traffic: Traffic & Outcomes & Pick<Reading, "slowCalls">;
  readonly notices: readonly Notice[];
}

export const UNKNOWN: Traffic & Outcomes = {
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
};

const refused = ({ labels }: Sample): boolean => /^(429|503|refused)$/.test(labels.code ?? labels.outcome ?? "");

/** Refused ones too. */
export const failed = ({ labels }: Sample): boolean =>
  /^(5..|429|error|refused|failed)$/.test(labels.code ?? labels.outcome ?? "");

/** Whether the page knows the target at all. If not, its silence says nothing about the load. */
export function isPresent({ arrivals, listing }: Preset, levels: readonly Sample[]): boolean {
  return levels.some(({ name }) => name === arrivals || name === listing);
}

function meanOf(rates: readonly Sample[], histogram: string): number | null {
  const sum = total(rates, `${histogram}_sum`);
  const count = total(rates, `${histogram}_count`);
  return sum !== null && count ? sum / count : null;
}

const asShare = (value: number): number => Math.min(1, Math.max(0, value));

function countedLateShare({ lateness, completions }: Preset, growth: readonly Sample[]): number | null {
  const [late, count] = [total(growth, lateness?.late), total(growth, completions)];
  return late !== null && count ? asShare(late / count) : null;
}

function lateShareOf({ latency, completions }: Preset, rates: readonly Sample[], objective: number): number | null {
  const buckets = named(rates, `${latency}_bucket`);
  // The router's histogram leaves out the calls that were refused.
  const isRefused = ({ labels }: Sample): boolean => labels.outcome === "refused";
  const count = (total(rates, `${latency}_count`) ?? 0) + (total(rates.filter(isRefused), completions) ?? 0);
  if (!count || buckets.length === 0) return null;
  const timely = countWithin(
    buckets.filter((bucket) => !failed(bucket)),
    objective,
  );
  // Buckets without a status cannot tell which failures were slow as well, so all are taken to have been quick.
  const hiddenFailures = buckets.some(({ labels }) => labels.code)
    ? 0
    : (total(
        rates.filter((sample) => failed(sample) && !isRefused(sample)),
        completions,
      ) ?? 0);
  return asShare(1 - (timely - hiddenFailures) / count);
}

/** Callers report a dropped request only when they give up on it, if ever. Adding the two shares would count it twice. */
function atLeastDropped(lateShare: number | null, preset: Preset, rates: readonly Sample[]): number | null {
  const dropped = total(rates, preset.dropped);
  return dropped ? Math.max(lateShare ?? 0, dropped / (dropped + (total(rates, preset.completions) ?? 0))) : lateShare;
}

/** The calls that succeeded, each figure per second. */
interface Successes {
  readonly count: number;
  /** Their time, if it can be told from that of the others. */
  readonly seconds: number | null;
  /** Those at or under a bound. */
  within(bound: number): number;
}

function successesOf(preset: Preset, rates: readonly Sample[]): Successes {
  const { latency, completions, dropped } = preset;
  const good = rates.filter((sample) => !failed(sample));
  const buckets = named(good, `${latency}_bucket`);
  const [count, seconds] = [total(good, `${latency}_count`) ?? 0, total(good, `${latency}_sum`)];
  const within = (bound: number): number => countWithin(buckets, bound);
  if (named(rates, `${latency}_count`).some(({ labels }) => labels.code)) return { count, seconds, within };
  const sumOf = (counts: (sample: Sample) => boolean): number => total(rates.filter(counts), completions) ?? 0;

  const lost = total(rates, dropped);
  if (lost) {
    // Their callers report them as having waited just past the last bound.
    const last = finiteBounds(buckets).at(-1) ?? 0;
    const reported = Math.min(count - within(last), (count * lost) / (lost + sumOf(() => true)));
    return { count: count - reported, seconds: seconds && Math.max(0, seconds - reported * last), within };
  }
  // Buckets without a status cannot tell which failures were slow, so all are taken to have been quick. That is safe
  // for a share. It is not for a mean, which a few timeouts would multiply; only a refusal is sure to be quick.
  const errors = sumOf((sample) => failed(sample) && !refused(sample));
  const hidden = errors + (preset.timesRefusals === false ? 0 : sumOf(refused));
  return { count: count - hidden, seconds: errors ? null : seconds, within: (bound) => within(bound) - hidden };
}

/** Rates that should cancel leave a trace of about this much of themselves. */
const RESIDUE = 1e-6;

/** Five decimals show one call in 100,000, and keep the journal small. */
const shortShare = (value: number): number => Math.round(asShare(value) * 1e5) / 1e5;

function histogramOf(bounds: readonly number[], { count, within }: Successes): LatencyHistogram | null {
  let share = 0;
  const buckets = bounds.map((bound) => {
    // Prometheus extrapolates each bucket by itself, so that one can come out under the one before.
    share = Math.max(share, shortShare(within(bound) / count));
    return [bound, share] as const;
  });
  return buckets.length > 0 ? buckets : null;
}

function outcomesOf(preset: Preset, rates: readonly Sample[]): Outcomes {
  const dropped = total(rates, preset.dropped) ?? 0;
  const ends = named(rates, preset.completions);
  const sumOf = (counts: (sample: Sample) => boolean): number => total(ends.filter(counts), preset.completions) ?? 0;
  const ended = dropped + sumOf(() => true);
  const successes = successesOf(preset, rates);
  const hasSuccesses = successes.count > RESIDUE * ended;
  const parts = preset.servedParts?.map((part) => meanOf(rates, part)) ?? [
    hasSuccesses && successes.seconds !== null ? successes.seconds / successes.count : null,
  ];
  return {
    refusedShare: ended ? (dropped + sumOf(refused)) / ended : null,
    failedShare: ended ? sumOf((sample) => failed(sample) && !refused(sample)) / ended : null,
    servedLatency: parts.reduce((sum, part) => (sum === null || part === null ? null : sum + part)),
    histogram: hasSuccesses ? histogramOf(finiteBounds(named(rates, `${preset.latency}_bucket`)), successes) : null,
  };
}

function inFlightOf({ arrivals, completions, inFlight }: Preset, levels: readonly Sample[]): number | null {
  const parts = inFlight?.map((gauge) => total(levels, gauge)) ?? [
    total(levels, arrivals) ?? 0,
    -(total(levels, completions) ?? 0),
  ];
  const known = parts.filter((part) => part !== null);
  // A page is no snapshot: a call can end between the reading of one counter and the next.
  const sum = known.reduce((all, part) => all + part, 0);
  return known.length < parts.length ? null : Math.max(0, sum);
}

export function absence(candidates: Candidates, source: string): Notice {
  const [{ filter }] = candidates;
  // The gateway's come first, since more people have them.
  const presets = candidates.map(({ preset }) => preset).reverse();
  const series = presets.flatMap(({ arrivals, listing }) => (listing ? [arrivals, listing] : arrivals)).join(" or ");
  const pages = presets.map(({ page }) => page).join(" or ");
  const owner = filter ? ` with ${filter.label} ${filter.values.map((value) => quote(value)).join(" or ")}` : "";
  const deployed = filter ? ", that the function is deployed under this name and platform.namespace" : "";
  return {
    about: "rate",
    text: `${source} has no ${series}${owner}, so the load is unknown; check that ${pages} is scraped${deployed}, and that metrics.preset is right`,
  };
}

function latencyNotice(preset: Preset, rates: readonly Sample[], objective: number, source: string): string | null {
  const buckets = named(rates, `${preset.latency}_bucket`);
  if (buckets.length > 0) {
    const notice = bucketNotice(preset.latency, buckets, objective);
    if (notice === null || !preset.lateness) return notice;
    return `${notice}, or once the router has it: from the label fuzzyscale.slo.latency, or from a daemon that is in no dry run and has the provider as its platform.url`;
  }
  if (!total(rates, preset.completions)) return null;
  return `${source} has no ${preset.latency}_bucket, so the late share is unknown; check that all of ${preset.page} is scraped`;
}

/** What a present target's series say about its traffic. `source` names where they came from, such as "Prometheus". */
export function assess(selection: Selection, objective: number, figures: Figures, source: string): Assessment {
  const { preset } = selection;
  const { rates, levels, counted } = figures;
  const inFlight = inFlightOf(preset, levels);
  if (rates === null) return { traffic: { ...UNKNOWN, inFlight }, notices: [] };
  // A counter that a listed function lacks has had nothing to count.
  const rateOf = (counter: string): number | null =>
    total(rates, counter) ?? (preset.listing && total(levels, counter) === null ? 0 : null);
  const exact = counted?.objective === objective ? countedLateShare(preset, counted.growth) : null;
  // A router that has just been told the objective is exact a window later, and nobody need do anything.
  const isTold = total(levels, preset.lateness?.objective) === objective;
  const notice = exact !== null || isTold ? null : latencyNotice(preset, rates, objective, source);
  // The router's service time has only the bucket +Inf.
  const duration = finiteBounds(named(rates, `${preset.service}_bucket`)).length > 0 ? preset.service : preset.latency;
  const slowCalls = tailOf(named(rates, `${duration}_bucket`), total(rates, `${duration}_sum`) ?? 0);
  const completed = rateOf(preset.completions);
  const outcomes = outcomesOf(preset, rates);
  return {
    traffic: {
      rate: rateOf(preset.arrivals),
      throughput: completed === null ? null : completed + (total(rates, preset.dropped) ?? 0),
      meanLatency: meanOf(rates, preset.latency),
      lateShare: exact ?? atLeastDropped(lateShareOf(preset, rates, objective), preset, rates),
      serviceTime: preset.service && selection.hasServiceTime ? meanOf(rates, preset.service) : null,
      inFlight,
      ...outcomes,
      histogram: exact === null ? outcomes.histogram : null,
      slowCalls,
    },
    notices: notice === null ? [] : [{ about: "lateShare", text: notice }],
  };
}

/** The finite bucket bounds on either side of an objective. Both are the objective itself if it is a bound. */
interface Neighbours {
  readonly lower: number | null;
  readonly upper: number | null;
}

// Bounds are compared as numbers, because Prometheus 3 stores le="1" as "1.0".
const boundOf = (bucket: Sample): number => parseNumber(bucket.labels.le ?? "");

function finiteBounds(buckets: readonly Sample[]): number[] {
  return [...new Set(buckets.map(boundOf))].filter(Number.isFinite).sort((a, b) => a - b);
}

function neighboursOf(buckets: readonly Sample[], objective: number): Neighbours {
  const bounds = finiteBounds(buckets);
  return {
    lower: bounds.findLast((bound) => bound <= objective) ?? null,
    upper: bounds.find((bound) => bound >= objective) ?? null,
  };
}

/** How many observations took no longer than `objective`, taking those of a bucket to be spread evenly over it. */
export function countWithin(buckets: readonly Sample[], objective: number): number {
  const upTo = (bound: number | null): number =>
    buckets.reduce((sum, bucket) => (boundOf(bucket) === bound ? sum + bucket.value : sum), 0);
  const { lower, upper } = neighboursOf(buckets, objective);
  // The last bucket has no width to spread over, so all of it counts as too slow.
  if (upper === null || upper === lower) return upTo(lower);
  const part = (objective - (lower ?? 0)) / (upper - (lower ?? 0));
  return upTo(lower) + part * (upTo(upper) - upTo(lower));
}

const TAIL = 0.01;

/**
 * A duration that the 99th percentile lies above: a bucket's bound, or past the last one the least that the mean of
 * those calls can be. `sum` is that of all durations.
 */
function tailOf(buckets: readonly Sample[], sum: number): number | undefined {
  const bounds = finiteBounds(buckets);
  const count = buckets.reduce((all, bucket) => (boundOf(bucket) === Infinity ? all + bucket.value : all), 0);
  const within = bounds.map((bound) => countWithin(buckets, bound));
  const last = within.findLastIndex((quick) => count - quick > TAIL * count);
  const bound = bounds[last];
  if (bound === undefined || last < bounds.length - 1) return bound;
  const explained = bounds.reduce((all, upper, at) => all + upper * ((within[at] ?? 0) - (within[at - 1] ?? 0)), 0);
  return Math.max(bound, (sum - explained) / (count - (within[last] ?? 0)));
}

/** Why the late share is not exact, or null if it is. */
function bucketNotice(histogram: string, buckets: readonly Sample[], objective: number): string | null {
  const { lower, upper } = neighboursOf(buckets, objective);
  if (lower === upper) return null;
  const [place, effect] =
    upper === null
      ? [`above the last bucket of ${histogram}, ${lower} s`, "every slower request counts as late"]
      : lower === null
        ? [`below the first bucket of ${histogram}, ${upper} s`, "the late share is interpolated"]
        : [`between the buckets ${lower} s and ${upper} s of ${histogram}`, "the late share is interpolated"];
  return `the objective of ${objective} s lies ${place}, so ${effect}; it is exact when slo.latency is a bucket's bound`;
}
