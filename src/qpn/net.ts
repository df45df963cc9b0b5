// A queueing Petri net as plain data. docs/simulator.md explains how one behaves. Times are seconds.

export type Distribution =
  | { readonly type: "exponential" | "deterministic"; readonly mean: number }
  /** Two exponential phases with balanced means, the first taken with `probability` (0.2). */
  | { readonly type: "h2"; readonly mean: number; readonly probability?: number }
  | { readonly type: "erlang"; readonly mean: number; readonly phases: number }
  /** `cv` is the deviation divided by the mean. */
  | { readonly type: "lognormal"; readonly mean: number; readonly cv: number }
  /** One of `values`, each as likely. */
  | { readonly type: "empirical"; readonly values: readonly number[] };

/** A request is followed from its birth to its departure. A resource, such as a free slot, is only counted. */
export type ColourKind = "request" | "resource";

/** Every net has these two colours; an arc or a marking that names none means `request`. */
export const REQUEST = "request";
export const RESOURCE = "resource";

export interface Queue {
  /** First come first served, processor sharing, or infinite server. */
  readonly discipline: "fcfs" | "ps" | "is";
  /** 1 by default. Under `ps`, n tokens each get min(1, servers / n) of a server. */
  readonly servers?: number;
  /** The time that a token needs on a whole server. */
  readonly service: Distribution;
  /** Replaces `service` for some colours. */
  readonly serviceByColour?: Readonly<Record<string, Distribution>>;
  /** Not under `ps`: a request that is older than this when its turn comes passes through without service. */
  readonly timeout?: number | undefined;
}

export interface Place {
  readonly name: string;
  /** The initial marking, by colour. */
  readonly tokens?: Readonly<Record<string, number>>;
  /** Makes it a queueing place: a token must be served before a transition can take it. */
  readonly queue?: Queue;
}

export interface Arc {
  readonly place: string;
  readonly colour?: string;
  /** 1 by default. */
  readonly weight?: number;
}

/** A value over time: `values[i]` holds from `times[i]` to the next time. It is zero before the first. */
export interface Profile {
  readonly times: ArrayLike<number>;
  readonly values: ArrayLike<number>;
}

/**
 * The requests that a firing takes are passed on, in the order of the arcs. Any more that it puts out are born, and
 * any left over depart. So a source is a timed transition without inputs, and a sink a transition without outputs.
 */
export interface Transition {
  readonly name: string;
  readonly inputs?: readonly Arc[];
  readonly outputs?: readonly Arc[];
  /**
   * Each disables it while its place holds `weight` tokens or more. Without a colour, all of the place's tokens
   * count, queued ones too; with one, those that a transition could take.
   */
  readonly inhibitors?: readonly Arc[];
  /** Makes it timed: it fires once it has been enabled this long without a break. Otherwise it is immediate. */
  readonly delay?: Distribution;
  /** How fast the delay runs down. With a mean delay of 1 this is the firing rate, so it can follow a trace. */
  readonly speed?: Profile;
  /** Of the enabled immediate transitions, those with the highest priority (0) compete. */
  readonly priority?: number;
  /** Of those, the ones whose `shortest` place holds the fewest tokens; naming none counts as empty. */
  readonly shortest?: string;
  /** Of those, one is drawn in proportion to its weight (1). */
  readonly weight?: number;
}

export interface Net {
  /** Colours besides `request` and `resource`. */
  readonly colours?: Readonly<Record<string, ColourKind>>;
  readonly places: readonly Place[];
  readonly transitions: readonly Transition[];
  /** The places whose servers make up the net's utilisation. By default, every `fcfs` and `ps` place. */
  readonly instances?: readonly string[];
}

export function coloursOf(net: Net): Map<string, ColourKind> {
  return new Map([[REQUEST, "request"], [RESOURCE, "resource"], ...Object.entries(net.colours ?? {})]);
}

export function serversOf({ discipline, servers = 1 }: Queue): number {
  return discipline === "is" ? Infinity : servers;
}

/** When a profile falls to zero for good, or infinity. */
export function endOf({ times, values }: Profile): number {
  return values[values.length - 1] === 0 ? (times[times.length - 1] ?? 0) : Infinity;
}

/** The integral of a profile from zero to `until`. */
export function areaOf({ times, values }: Profile, until: number): number {
  let area = 0;
  for (let i = 0; i < times.length; i++)
    area += (values[i] ?? 0) * Math.max(0, Math.min(times[i + 1] ?? until, until) - (times[i] ?? 0));
  return area;
}

/** Reads a profile at times that never go back. */
export function follow({ times, values }: Profile): (time: number) => number {
  let next = 0;
  return (time) => {
    while ((times[next] ?? Infinity) <= time) next++;
    return values[next - 1] ?? 0;
  };
}
