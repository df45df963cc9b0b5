// Everything that a flag sets and a sweep can vary, under the flag's name. One parser serves both.
import { MBS_ROUTINGS } from "../../qpn/models/mbs.ts";
import type { Shape } from "../../qpn/models/parts.ts";
import { InputError } from "../../util/errors.ts";
import { formatDuration, quote } from "../../util/format.ts";
import { didYouMean } from "../../util/suggest.ts";
import { parseDuration } from "../../util/time.ts";

/** `parse` returns null for text that is not what `hint` describes. */
interface Kind<T> {
  readonly hint: string;
  /** The values that are plain words, and so can be misspelt. */
  readonly words?: readonly string[];
  parse(text: string): T | null;
}

export const MAX_REQUESTS = 1_000_000_000;
const MAX_INSTANCES = 1000;
const TEN_YEARS = 3650 * 86400;

export function parseNumber(text: string): number | null {
  const value = /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i.test(text.trim()) ? Number(text) : Number.NaN;
  return Number.isFinite(value) ? value : null;
}

/** A number, or a duration in seconds. */
export function parseAmount(text: string): number | null {
  return parseNumber(text) ?? parseDuration(text);
}

function between(
  noun: string,
  min: number,
  max: number,
  read = parseNumber,
  show: (n: number) => string = String,
): Kind<number> {
  return {
    hint: `${noun} from ${show(min)} to ${show(max)}`,
    parse(text) {
      const value = read(text);
      return value !== null && value >= min && value <= max ? value : null;
    },
  };
}

const number = (min: number, max: number): Kind<number> => between("a number", min, max);
const whole = (min: number, max: number): Kind<number> =>
  between("a whole number", min, max, (text) => (Number.isInteger(parseNumber(text)) ? Number(text) : null));
const duration = (min: number): Kind<number> =>
  between("a duration (such as 30s or 2h)", min, TEN_YEARS, parseDuration, formatDuration);
const rate = number(1e-6, 1e6);

const instances: Kind<number | "unlimited"> = {
  hint: `${whole(1, MAX_INSTANCES).hint}, or unlimited`,
  parse: (text) => (text === "unlimited" ? text : whole(1, MAX_INSTANCES).parse(text)),
};

const factors = (min: number): Kind<number[]> => ({
  hint: `numbers from ${min} to 1000 with commas or slashes between them`,
  parse(text) {
    const values = text.split(/[,/]/).map((part) => number(min, 1000).parse(part));
    return values.every((value) => value !== null) ? values : null;
  },
});

const shape: Kind<Shape> = {
  hint: "poisson, exponential, h2, deterministic, erlang-PHASES (such as erlang-4) or lognormal-CV (such as lognormal-1.5)",
  words: ["poisson", "exponential", "h2", "deterministic"],
  parse(text) {
    if (text === "poisson") return { type: "exponential" };
    if (text === "exponential" || text === "h2" || text === "deterministic") return { type: text };
    const phases = whole(1, 1000).parse(/^erlang-(.*)/.exec(text)?.[1] ?? "");
    if (phases !== null) return { type: "erlang", phases };
    const cv = number(0, 100).parse(/^lognormal-(.*)/.exec(text)?.[1] ?? "");
    return cv === null ? null : { type: "lognormal", cv };
  },
};

const routing: Kind<(typeof MBS_ROUTINGS)[number]> = {
  hint: `one of ${MBS_ROUTINGS.join(", ")}`,
  words: MBS_ROUTINGS,
  parse: (text) => MBS_ROUTINGS.find((name) => name === text) ?? null,
};

const setting = <T>(argument: string, kind: Kind<T>, help: string) => ({ argument, help, ...kind });

export const MODEL_SETTINGS = {
  instances: setting("n", instances, "the most instances; spr also takes unlimited (default: spr 15, cls 5, mbs 8)"),
  tokens: setting("k", whole(1, 100_000), "requests that one instance holds at once (default: cls 3, mbs 1)"),
  arrivals: setting("shape", shape, "poisson, h2, deterministic, erlang-PHASES or lognormal-CV (default: h2)"),
  rate: setting("rate", rate, "arrivals per second (default: 3.75)"),
  service: setting("shape", shape, "the shape of service times, as for --arrivals (default: exponential)"),
  "service-rate": setting("rate", rate, "requests that one instance completes per second (default: 3)"),
  speeds: setting("list", factors(0.001), "factors on the service rate, instance by instance, such as 1,0.5"),
  startup: setting("time", duration(0), "an instance's start-up delay; spr and cls then begin cold"),
  "idle-period": setting("time", duration(0), "how long an idle instance stays (default: 30s)"),
  "dependency-rate": setting("rate", rate, "adds a dependency that all instances share, with this service rate"),
  "dependency-servers": setting("n", whole(1, 100_000), "the dependency's servers (default: 1)"),
  "min-instances": setting("n", whole(1, MAX_INSTANCES), "mbs: instances that are always active (default: 1)"),
  upper: setting("share", number(0, 1), "mbs: the utilisation that adds an instance (default: 0.7)"),
  lower: setting("share", number(0, 1), "mbs: the utilisation that retires one (default: 0.3)"),
  window: setting("time", duration(0.001), "mbs: the time over which utilisation is measured (default: 30s)"),
  routing: setting("name", routing, `mbs: ${MBS_ROUTINGS.join(", ")} (default: round-robin)`),
  probabilities: setting("list", factors(0), "mbs: the weights of probabilistic routing (default: the speeds)"),
};

export const RUN_SETTINGS = {
  requests: setting("n", whole(1, MAX_REQUESTS), "completions in all, warm-up included (default: 500000)"),
  duration: setting("time", duration(0.001), "run for this simulated time instead"),
  precision: setting("share", number(0.0001, 0.5), "run on until the response time is known this well, such as 0.01"),
  replications: setting("n", whole(1, 1000), "independent runs, which share --requests (default: 1)"),
  "warm-up": setting("share", number(0, 0.9), "the share of a run that is not measured (default: 0.1; 0 on a trace)"),
  seed: setting("n", whole(0, Number.MAX_SAFE_INTEGER), "the same seed gives the same result (default: 1)"),
};

const SETTINGS = { ...MODEL_SETTINGS, ...RUN_SETTINGS };

export type Settings = {
  readonly [Name in keyof typeof SETTINGS]?: NonNullable<ReturnType<(typeof SETTINGS)[Name]["parse"]>>;
};

/** Values as the user wrote them, by the name of a setting or of a net's parameter. */
export type Assignments = Readonly<Record<string, string>>;

export function parseSettings(assignments: Assignments): Settings {
  const given = Object.entries(SETTINGS).flatMap(([name, { hint, parse, words = [] }]) => {
    const text = assignments[name];
    if (text === undefined) return [];
    const value = parse(text);
    if (value === null)
      throw new InputError(`--${name}: expected ${hint}, not ${quote(text)}${didYouMean(text, words)}`);
    return [[name, value]];
  });
  return Object.fromEntries(given);
}
