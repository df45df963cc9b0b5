// The experiments in section 6 of Zafarzade and Ataie, "A Unified Queueing-Based Framework for Comparative Evaluation
// of Serverless Autoscaling Strategies under Bursty Workloads", arXiv:2610.35564 (2026).
import type { MeasureName } from "../../../qpn/measures.ts";
import type { Assignments } from "../settings.ts";
import type { Strategy } from "../strategies.ts";
import { parseSweep } from "../sweep.ts";

/** A model over a range of arrival rates. What `settings` leaves out is the default, which is the paper's. */
export interface Curve {
  readonly name: string;
  readonly strategy: Strategy;
  readonly settings: Assignments;
  readonly rates: readonly string[];
}

export interface Figure {
  readonly number: number;
  readonly title: string;
  readonly curves: readonly Curve[];
  /** In the order of the paper's panels. */
  readonly panels: readonly MeasureName[];
}

/** The paper's range, with the rates between for which it gives a figure. */
const RATES = "1:10,10.5,11,12,12.5,13:15";

function curve(name: string, strategy: Strategy, settings: Assignments = {}, rates = RATES): Curve {
  return { name, strategy, settings, rates: parseSweep(`rate=${rates}`).values };
}

/** 15 instances are far from their limit at the paper's last rate, so ours go on until they reach it. */
const SPR_RATES = `${RATES},20:40:5,42,44`;

export const FIGURES: readonly Figure[] = [
  {
    number: 5,
    title: "SPR",
    curves: [
      curve("15 instances", "spr", {}, SPR_RATES),
      curve("unlimited", "spr", { instances: "unlimited", arrivals: "poisson" }, SPR_RATES),
    ],
    panels: ["throughput", "responseTime", "waiting", "population", "power"],
  },
  {
    number: 7,
    title: "CLS, 12 tokens wide or deep",
    curves: [2, 3, 4, 6].map((instances, i) => {
      const tokens = 12 / instances;
      return curve(
        `M${i + 1}: ${instances} × ${tokens}`,
        "cls",
        { instances: `${instances}`, tokens: `${tokens}` },
        "1:7,7.5,8:12",
      );
    }),
    panels: ["population", "responseTime", "throughput", "power"],
  },
  {
    number: 8,
    title: "MBS by threshold",
    curves: [curve("0.7", "mbs"), curve("0.8", "mbs", { upper: "0.8" }), curve("0.9", "mbs", { upper: "0.9" })],
    panels: [],
  },
  {
    number: 9,
    title: "MBS by routing",
    curves: [
      // The paper does not give its probabilities, and equal ones would be random routing again.
      curve("probabilistic", "mbs", { routing: "probabilistic", probabilities: "3,2" }),
      curve("random", "mbs", { routing: "random" }),
      curve("round-robin", "mbs"),
    ],
    panels: ["throughput", "population", "responseTime", "power"],
  },
  {
    number: 10,
    title: "The three strategies",
    curves: [curve("SPR", "spr"), curve("CLS", "cls"), curve("MBS", "mbs")],
    panels: ["population", "throughput", "responseTime", "power"],
  },
];

/** Figure 8 shows the utilisation of each of these. */
export const INSTANCE_PLACES = Array.from({ length: 8 }, (_, i) => `FI${i + 1}`);

/** Figure 6 is one short run of CLS from an empty net. */
export const DYNAMIC = {
  settings: { instances: "3", tokens: "15", rate: "3.75", duration: "200", "warm-up": "0" },
  places: INSTANCE_PLACES.slice(0, 3),
  seriesStep: 2,
};
