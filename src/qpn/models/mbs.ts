// Metric-based scaling. The paper's Router both scales and dispatches. Here all of that is net, except the meter
// that reads the utilisation and posts a token in ScaleOut or ScaleIn.

import { type Net, RESOURCE } from "../net.ts";
import type { Controller, Model } from "../runner.ts";
import {
  ARRIVING,
  branch,
  dependencyOf,
  type Fleet,
  fixed,
  isOverloaded,
  netOf,
  RUNNING,
  resource,
  source,
  speedOf,
  stock,
  upTo,
  type Workload,
} from "./parts.ts";

export const MBS_ROUTINGS = ["round-robin", "random", "probabilistic"] as const;

export interface Mbs extends Workload, Fleet {
  /** These are always active. As many as `instances` gives a fixed fleet. */
  readonly minInstances: number;
  /** One instance is added when the active ones' utilisation reaches `upper`, and one retired when it falls to `lower`. */
  readonly upper: number;
  readonly lower: number;
  /** Seconds over which utilisation is measured, and between decisions. */
  readonly window: number;
  /** Seconds that a retired instance stays once it is empty. Until then it can be taken back with no start-up. */
  readonly idlePeriod: number;
  readonly startup: number;
  readonly routing: (typeof MBS_ROUTINGS)[number];
  /** For probabilistic routing: each instance's weight, repeating if the list is short. By default, its speed. */
  readonly probabilities?: readonly number[] | undefined;
}

const [SCALE_OUT, SCALE_IN] = ["ScaleOut", "ScaleIn"];

function dispatching(settings: Mbs, i: number): Partial<Net> {
  const { routing, instances, probabilities = [] } = settings;
  const active = resource(`Active${i}`);
  const route = { name: `Route${i}`, inputs: [{ place: ARRIVING }, active], outputs: [{ place: `Queue${i}` }, active] };
  if (routing === "random") return { transitions: [route] };
  if (routing === "probabilistic") {
    const weight = probabilities[(i - 1) % probabilities.length] ?? speedOf(settings, i);
    // An instance of weight zero is the last resort, so that requests are not stranded while only such are active.
    return { transitions: [{ ...route, ...(weight === 0 ? { priority: -1 } : { weight }) }] };
  }
  const [turn, nextTurn] = [resource(`Turn${i}`), resource(`Turn${(i % instances) + 1}`)];
  return {
    places: [stock(turn.place, i === 1 ? 1 : 0)],
    transitions: [
      { ...route, inputs: [...route.inputs, turn], outputs: [...route.outputs, nextTurn] },
      { name: `Skip${i}`, inputs: [turn], inhibitors: [active], outputs: [nextTurn] },
    ],
  };
}

/** Off → Starting → Active ⇄ Standby → Off. The first in line comes up first and the last goes first. */
function lifeCycle({ instances, tokens, startup, idlePeriod }: Mbs, i: number): Partial<Net> {
  const [off, starting, active, standby] = [
    resource(`Off${i}`),
    resource(`Starting${i}`),
    resource(`Active${i}`),
    resource(`Standby${i}`),
  ];
  const empty = resource(`MaxReq${i}`, tokens);
  return {
    places: [
      stock(off.place, 1),
      { name: starting.place, queue: { discipline: "is", service: fixed(startup) } },
      stock(standby.place, 0),
    ],
    transitions: [
      { name: `Resume${i}`, priority: -i, inputs: [resource(SCALE_OUT), standby], outputs: [active] },
      {
        name: `Boot${i}`,
        priority: -instances - i,
        inputs: [resource(SCALE_OUT), off],
        outputs: [starting, resource(RUNNING)],
      },
      { name: `Started${i}`, inputs: [starting], outputs: [active] },
      { name: `Retire${i}`, priority: i, inputs: [resource(SCALE_IN), active], outputs: [standby] },
      {
        name: `Remove${i}`,
        delay: fixed(idlePeriod),
        inputs: [standby, empty, resource(RUNNING)],
        outputs: [off, empty],
      },
    ],
  };
}

function meter({ instances, minInstances, upper, lower, window }: Mbs): Controller {
  return {
    period: window,
    attach(simulation) {
      const all = upTo(instances);
      let before = all.map(() => 0);
      return () => {
        const busy = all.map((i) => simulation.totals(`FI${i}`).busySeconds);
        const active = all.filter((i) => simulation.count(`Active${i}`) > 0);
        const utilisation =
          active.reduce((sum, i) => sum + (busy[i - 1] ?? 0) - (before[i - 1] ?? 0), 0) / (active.length * window);
        before = busy;
        if (all.some((i) => i > minInstances && simulation.count(`Starting${i}`) > 0)) return;
        // The integrals carry rounding error, and a threshold of 1 must still be reached.
        if (utilisation >= upper - 1e-9 && active.length < instances) simulation.add(SCALE_OUT, 1, RESOURCE);
        else if (utilisation <= lower + 1e-9 && active.length > minInstances) simulation.add(SCALE_IN, 1, RESOURCE);
      };
    },
  };
}

export function mbs(settings: Mbs): Model {
  const { instances, minInstances } = settings;
  const each = upTo(instances).flatMap((i) => [
    { places: [stock(`Active${i}`, i <= minInstances ? 1 : 0), { name: `Queue${i}` }] },
    dispatching(settings, i),
    branch(settings, i, `Queue${i}`),
    i > minInstances ? lifeCycle(settings, i) : {},
  ]);
  const router = { places: [stock(SCALE_OUT, 0), stock(SCALE_IN, 0), stock(RUNNING, minInstances)] };
  return {
    net: netOf(source(settings), router, dependencyOf(settings), ...each),
    controller: minInstances < instances ? meter(settings) : undefined,
    overloaded: isOverloaded(settings, settings),
    running: RUNNING,
  };
}
