// pause, pin and resume.

import type { Command } from "commander";
import type { OverrideReply } from "../../daemon/api/overrides.ts";
import { describeOverride } from "../../daemon/state/overrides.ts";
import type { Status } from "../../daemon/status.ts";
import { Failure, InputError } from "../../util/errors.ts";
import { countOf } from "../../util/format.ts";
import { Unreachable } from "../../util/http-client.ts";
import {
  type AskDaemon,
  addDaemonOptions,
  type DaemonAddressOptions,
  targetPath,
  withDaemon,
} from "../daemon-client.ts";
import { positiveDuration, wholeNumber } from "../options.ts";
import { examples, note, printJson } from "../output.ts";

interface Options extends DaemonAddressOptions {
  readonly all?: boolean;
  readonly for?: number;
  readonly json?: boolean;
}

const EXAMPLES: Readonly<Record<string, readonly string[]>> = {
  pause: ["gatherer --for 30m --config fuzzyscale.yml", "--all --for 1h --config fuzzyscale.yml"],
  pin: ["gatherer 6 --for 1h --cluster cluster.yml"],
  resume: ["gatherer --url http://HOST:9470 --token-file api-token", "--all --config fuzzyscale.yml"],
};

interface Outcome {
  readonly targets: OverrideReply[];
  readonly failed: { readonly target: string; readonly error: string }[];
}

/** A pause or a pin outlives its target, and would hold it again if it came back. */
function namesIn({ time, targets, overrides }: Status, action: string): string[] {
  if (time === null) throw new Failure("the daemon lists its targets only after its first round; try again");
  return Object.keys({ ...targets, ...(action === "resume" && overrides) });
}

/** One target's refusal does not keep the others waiting. A daemon that has gone would cost each a timeout. */
export async function overrideAll(ask: AskDaemon, action: string, body: object): Promise<Outcome> {
  const status = await ask<Status>({ path: "/status", expected: "overrides" });
  const earlier = new Map(action === "pause" ? Object.entries(status.overrides) : []);
  const outcome: Outcome = { targets: [], failed: [] };
  const errors: Failure[] = [];
  for (const target of namesIn(status, action)) {
    if (errors.at(-1) instanceof Unreachable) {
      outcome.failed.push({ target, error: "not tried, as the daemon had stopped answering" });
      continue;
    }
    try {
      const reply = await ask<OverrideReply>({ path: targetPath(target, action), body, expected: "override" });
      const replaced = earlier.get(target);
      const remark = replaced ? `; before, ${describeOverride("it", replaced, "was")}` : "";
      outcome.targets.push({ ...reply, message: reply.message + remark });
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
      errors.push(error);
      const doubt = error instanceof Unreachable ? "no reply came, so it may or may not have taken: " : "";
      outcome.failed.push({ target, error: doubt + error.message });
    }
  }
  // One refusal for all, such as of the token, is about no target.
  const [first] = errors;
  if (first && outcome.targets.length === 0 && outcome.failed.every(({ error }) => error === first.message))
    throw first;
  return outcome;
}

async function overrideEach(action: string, options: Options): Promise<void> {
  const outcome = await withDaemon(options, (ask) => overrideAll(ask, action, { for: options.for }));
  const { targets, failed } = outcome;
  for (const warning of new Set(targets.map(({ warning }) => warning))) if (warning) note(`warning: ${warning}`);
  if (options.json) printJson(outcome);
  else for (const { message } of targets) process.stdout.write(`${message}\n`);
  const all = targets.length + failed.length;
  if (all === 0) note("the daemon has no targets");
  if (failed.length === 0) return;
  const lines = failed.map(({ target, error }) => `\n  ${target}: ${error}`);
  throw new Failure(`${action} failed for ${failed.length} of ${countOf(all, "target")}:${lines.join("")}`);
}

async function override(command: Command): Promise<void> {
  const [target, replicas] = command.processedArgs as [string?, number?];
  const [action, options] = [command.name(), command.opts<Options>()];
  if (options.all && target !== undefined) throw new InputError("give a target's name or --all, not both");
  if (options.all) return overrideEach(action, options);
  if (target === undefined)
    throw new InputError(`give a target's name, or --all\nExample:\n  fuzzyscale ${action} ${EXAMPLES[action]?.[0]}`);
  const path = targetPath(target, action);
  const body = { replicas, for: options.for };
  const reply = await withDaemon(options, (ask) => ask<OverrideReply>({ path, body, expected: "override" }));
  if (reply.warning) note(`warning: ${reply.warning}`);
  if (options.json) printJson(reply);
  else process.stdout.write(`${reply.message}\n`);
}

export function define(command: Command): void {
  const name = command.name();
  command.argument(name === "pin" ? "<target>" : "[target]", "the target's name");
  if (name === "pin") command.argument("<replicas>", "a count within the target's bounds", wholeNumber(0));
  else command.option("--all", "every target that the daemon has now, pinned ones too");
  if (name !== "resume") command.option("--for <duration>", "resume by itself after this long", positiveDuration);
  addDaemonOptions(command, { needsToken: true })
    .option("--json", "print the daemon's reply as JSON")
    .addHelpText("after", examples(...(EXAMPLES[name] ?? []).map((words) => `fuzzyscale ${name} ${words}`)))
    .action(() => override(command));
}
