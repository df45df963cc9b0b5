// The list of commands, and the command line made of it.

import type { Command } from "commander";
import manifest from "../../package.json" with { type: "json" };
import { takesColour } from "../util/colour.ts";
import { examples, heading, printError } from "./output.ts";
import { SuggestingCommand } from "./usage-errors.ts";

/** The headings of the help, in the order that a newcomer needs them. */
const GROUPS = {
  start: "Start here:",
  operate: "Run and inspect:",
  override: "Override:",
  study: "Study and test:",
  parts: "Cluster components:",
} as const;

interface LazyCommand {
  readonly group: keyof typeof GROUPS;
  readonly summary: string;
  load(): Promise<{ define(command: Command): void }>;
}

/** Only the command that runs is loaded, so that the agent and the daemon don't pay in memory for the rest. */
export const COMMANDS: Readonly<Record<string, LazyCommand>> = {
  demo: {
    group: "start",
    summary: "run the whole system on this machine and watch it scale",
    load: () => import("./commands/demo.ts"),
  },
  init: {
    group: "start",
    summary: "write a config for a running gateway or swarm",
    load: () => import("./commands/init.ts"),
  },
  run: {
    group: "operate",
    summary: "run the autoscaler",
    load: () => import("./commands/run.ts"),
  },
  status: {
    group: "operate",
    summary: "show each target's replicas, load and latency, and the nodes",
    load: () => import("./commands/status.ts"),
  },
  explain: {
    group: "operate",
    summary: "explain a scaling decision and its outcome",
    load: () => import("./commands/explain.ts"),
  },
  report: {
    group: "operate",
    summary: "show what was held and what was saved in the last week",
    load: () => import("./commands/report.ts"),
  },
  pause: {
    group: "override",
    summary: "stop scaling a target",
    load: () => import("./commands/overrides.ts"),
  },
  pin: {
    group: "override",
    summary: "hold a target at a number of replicas",
    load: () => import("./commands/overrides.ts"),
  },
  resume: {
    group: "override",
    summary: "hand a paused or pinned target back to its policy",
    load: () => import("./commands/overrides.ts"),
  },
  doctor: {
    group: "operate",
    summary: "diagnose a deployment",
    load: () => import("./commands/doctor.ts"),
  },
  journal: {
    group: "operate",
    summary: "list the daemon's decisions, reloads and pins, or replay them",
    load: () => import("./commands/journal.ts"),
  },
  calibrate: {
    group: "study",
    summary: "fit the fuzzy sets to past load",
    load: () => import("./commands/calibrate.ts"),
  },
  decide: {
    group: "study",
    summary: "answer observations on stdin with decisions, a JSON line each",
    load: () => import("./commands/decide.ts"),
  },
  backtest: {
    group: "start",
    summary: "compare the policies' cost and lateness on your past load",
    load: () => import("./commands/backtest.ts"),
  },
  simulate: {
    group: "study",
    summary: "simulate a scaling strategy, or your own queueing Petri net",
    load: () => import("./commands/simulate.ts"),
  },
  provider: {
    group: "parts",
    summary: "run functions on Docker Swarm behind the OpenFaaS API",
    load: () => import("./commands/provider.ts"),
  },
  local: {
    group: "parts",
    summary: "run functions as local processes behind the OpenFaaS API",
    load: () => import("./commands/local.ts"),
  },
  cluster: {
    group: "start",
    summary: "set up a Raspberry Pi cluster, and look after it",
    load: () => import("./commands/cluster.ts"),
  },
  agent: {
    group: "parts",
    summary: "report this node's CPU, memory and temperature over MQTT",
    load: () => import("./commands/agent.ts"),
  },
  vehicles: {
    group: "parts",
    summary: "simulate vehicles that report over MQTT and time the replies",
    load: () => import("./commands/vehicles.ts"),
  },
  experiment: {
    group: "study",
    summary: "find the most vehicles at which the objective holds",
    load: () => import("./commands/experiment.ts"),
  },
};

/** The command line, with the flags and the action of the command `wanted` alone. */
export async function programFor(wanted: string | undefined): Promise<Command> {
  const program = new SuggestingCommand("fuzzyscale")
    .description(manifest.description)
    .usage("<command> [options]")
    .version(manifest.version, "-V, --version", "print the version")
    .helpOption("-h, --help", "show this help")
    .helpCommand(false)
    .showSuggestionAfterError(false)
    .exitOverride()
    .configureHelp({ styleTitle: heading, subcommandTerm: (command) => command.name() })
    .configureOutput({
      outputError: (text) => printError(text.replace(/^error: /, "").trimEnd()),
      getOutHasColors: () => takesColour(process.stdout),
      getErrHasColors: () => takesColour(process.stderr),
    })
    .addHelpText("after", examples("fuzzyscale demo", "fuzzyscale backtest requests.csv", "fuzzyscale cluster --help"));
  for (const [group, title] of Object.entries(GROUPS)) {
    program.commandsGroup(title);
    for (const [name, { summary, load }] of Object.entries(COMMANDS).filter(([, entry]) => entry.group === group)) {
      const command = program.command(name).description(summary);
      if (name === wanted) (await load()).define(command);
    }
  }
  return program;
}
