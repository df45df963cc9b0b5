import type { MeasureName } from "../../../qpn/measures.ts";

export const LABELS: Readonly<Record<MeasureName | "meanInstances", string>> = {
  throughput: "throughput (/s)",
  responseTime: "response time (s)",
  population: "population",
  waiting: "waiting",
  utilisation: "utilisation",
  power: "power",
  meanInstances: "instances paid for",
};

export const UNSTABLE = "unstable: overloaded, so the values depend on the run's length";

/** `responseTime` as `response-time`, for a file's name. */
export function kebab(name: string): string {
  return name.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`);
}
