// The three built-in models, with the paper's settings as defaults.

import { mbs } from "../../qpn/models/mbs.ts";
import { cls, spr, unlimitedSpr } from "../../qpn/models/on-demand.ts";
import type { Fleet, Workload } from "../../qpn/models/parts.ts";
import type { Profile } from "../../qpn/net.ts";
import type { Model } from "../../qpn/runner.ts";
import { InputError } from "../../util/errors.ts";
import { MODEL_SETTINGS, type Settings } from "./settings.ts";

const FLEETS = {
  spr: { instances: 15, tokens: 1 },
  cls: { instances: 5, tokens: 3 },
  mbs: { instances: 8, tokens: 1 },
};
const MBS_ONLY = ["min-instances", "upper", "lower", "window", "routing", "probabilities"];
const [RATE, SERVICE_RATE, IDLE_PERIOD] = [3.75, 3, 30];

export type Strategy = keyof typeof FLEETS;

export function isStrategy(name: string): name is Strategy {
  return Object.hasOwn(FLEETS, name);
}

/** The names of the settings that shape a strategy's net. */
export function parametersOf(strategy: Strategy): string[] {
  return Object.keys(MODEL_SETTINGS).filter(
    (name) => (strategy === "mbs" || !MBS_ONLY.includes(name)) && (strategy !== "spr" || name !== "tokens"),
  );
}

function demand(holds: boolean, problem: string): void {
  if (!holds) throw new InputError(problem);
}

function metricBased(base: Workload & Fleet, settings: Settings): Model {
  const { "min-instances": minInstances = 1, upper = 0.7, lower = 0.3, window = 30, probabilities } = settings;
  const { startup = 0, "idle-period": idlePeriod = IDLE_PERIOD } = settings;
  const { routing = probabilities ? "probabilistic" : "round-robin" } = settings;
  demand(minInstances <= base.instances, `--min-instances (${minInstances}) is above --instances (${base.instances})`);
  demand(lower < upper, `--lower (${lower}) must be below --upper (${upper})`);
  return mbs({ ...base, minInstances, upper, lower, window, idlePeriod, startup, routing, probabilities });
}

export function strategyModel(strategy: Strategy, settings: Settings, trace?: Profile): Model {
  const { instances = FLEETS[strategy].instances, tokens = FLEETS[strategy].tokens, speeds, startup } = settings;
  const { "idle-period": idlePeriod, "dependency-rate": dependencyRate, "dependency-servers": servers } = settings;
  demand(!trace || settings.rate === undefined, "--trace gives the arrival rate, so leave out --rate");
  demand(servers === undefined || dependencyRate !== undefined, "--dependency-servers needs --dependency-rate");
  const load = {
    rate: trace ?? settings.rate ?? RATE,
    arrivals: settings.arrivals ?? { type: "h2" },
    service: settings.service ?? { type: "exponential" },
    serviceRate: settings["service-rate"] ?? SERVICE_RATE,
  } as const;
  if (instances === "unlimited") {
    demand(strategy === "spr", `only spr can have unlimited instances; give ${strategy} a number`);
    demand(
      (speeds ?? startup ?? idlePeriod ?? dependencyRate) === undefined,
      "unlimited instances have no speeds, start-up, idle period or dependency; give --instances a number",
    );
    return unlimitedSpr(load);
  }
  const dependency = dependencyRate ? { servers: servers ?? 1, serviceRate: dependencyRate } : undefined;
  const base = { ...load, instances, tokens, speeds, dependency };
  if (strategy === "mbs") return metricBased(base, settings);
  const beginsCold = (startup ?? idlePeriod) !== undefined;
  const coldStart = beginsCold ? { startup: startup ?? 0, idlePeriod: idlePeriod ?? IDLE_PERIOD } : undefined;
  return (strategy === "spr" ? spr : cls)({ ...base, coldStart });
}

export type Formula = Readonly<Record<"throughput" | "responseTime" | "population" | "waiting" | "power", number>>;

/** The means of the M/M/∞ queue. Since nothing waits, they hold for any shape of arrivals and service. */
export function infiniteServerFormula({ rate = RATE, "service-rate": mu = SERVICE_RATE }: Settings): Formula {
  return { throughput: rate, responseTime: 1 / mu, population: rate / mu, waiting: 0, power: rate * mu };
}
