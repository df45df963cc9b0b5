export const HPA_METRICS = ["cpu", "rate", "backlog"] as const;
export type HpaMetric = (typeof HPA_METRICS)[number];

export interface HpaSettings {
  readonly metric: HpaMetric;
  /** For each replica: the share of its capacity in use, requests a second, or requests in flight. */
  readonly target: number;
  /** False for an HPA with no `behavior` section, whose limit on an increase is lower. */
  readonly behavior?: boolean | undefined;
}

export const KPA_METRICS = ["concurrency", "rate"] as const;
export type KpaMetric = (typeof KPA_METRICS)[number];

export interface KpaSettings {
  readonly metric: KpaMetric;
  /** For each replica: requests in flight or a second. It is used as it is, with no utilisation factor. */
  readonly target: number;
}

export interface AlertSettings {
  /** Completions a second, of all replicas together, above which the alert fires. */
  readonly threshold: number;
  /** The percentage of the maximum that each notice adds. */
  readonly factor: number;
}

/** Every target has them all, so that any peer can be tried on it. */
export interface PeerSettings {
  readonly hpa: HpaSettings;
  readonly kpa: KpaSettings;
  readonly openfaasAlert: AlertSettings;
}

/** The share of a replica's capacity that an untuned peer aims at: the HPA's default for CPU, and Knative's. */
export const USUAL_UTILISATION = { cpu: 0.8, other: 0.7 } as const;
