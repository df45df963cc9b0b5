import type { Command } from "commander";

interface LazyCommand {
  readonly summary: string;
  load(): Promise<{ define(command: Command): void }>;
}

/** Only the command that runs is loaded, so that the agent and the daemon don't pay in memory for the rest. */
export const COMMANDS: Readonly<Record<string, LazyCommand>> = {
  demo: {
    summary: "run the whole system on this machine and watch it scale",
    load: () => import("./commands/demo.ts"),
  },
  run: {
    summary: "run the autoscaler",
    load: () => import("./commands/run.ts"),
  },
  pause: {
    summary: "have the daemon leave a target's replicas alone",
    load: () => import("./commands/orders.ts"),
  },
  pin: {
    summary: "have the daemon keep a target at a number of replicas",
    load: () => import("./commands/orders.ts"),
  },
  resume: {
    summary: "hand a paused or pinned target back to its policy",
    load: () => import("./commands/orders.ts"),
  },
  doctor: {
    summary: "check a running set-up, and say how to mend what is wrong",
    load: () => import("./commands/doctor.ts"),
  },
  journal: {
    summary: "list the daemon's decisions, reloads and pins, or replay them",
    load: () => import("./commands/journal.ts"),
  },
  calibrate: {
    summary: "place the fuzzy sets on past load",
    load: () => import("./commands/calibrate.ts"),
  },
  decide: {
    summary: "answer observations on stdin with decisions, a JSON line each",
    load: () => import("./commands/decide.ts"),
  },
  backtest: {
    summary: "replay past load under each policy, and compare cost and lateness",
    load: () => import("./commands/backtest.ts"),
  },
  simulate: {
    summary: "simulate a scaling strategy, or your own queueing Petri net",
    load: () => import("./commands/simulate.ts"),
  },
  local: {
    summary: "run functions as local processes behind the OpenFaaS API",
    load: () => import("./commands/local.ts"),
  },
  cluster: {
    summary: "write a Raspberry Pi cluster's cards, set it up and look after it",
    load: () => import("./commands/cluster.ts"),
  },
  agent: {
    summary: "report this node's CPU, memory, temperature and throttling over MQTT",
    load: () => import("./commands/agent.ts"),
  },
  vehicles: {
    summary: "simulate vehicles that report over MQTT and time the replies",
    load: () => import("./commands/vehicles.ts"),
  },
  experiment: {
    summary: "step through vehicle counts and find the largest that holds the objective",
    load: () => import("./commands/experiment.ts"),
  },
};
