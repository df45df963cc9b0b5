import { existsSync } from "node:fs";
import { readTrace, type TraceOptions } from "../../traces/read-trace.ts";
import { InputError } from "../../util/errors.ts";
import { quote } from "../../util/format.ts";
import { didYouMean } from "../../util/suggest.ts";
import type { Job } from "./job.ts";
import { type Assignments, parseSettings } from "./settings.ts";
import { isStrategy, parametersOf, type Strategy } from "./strategies.ts";
import { profileOf } from "./trace-profile.ts";
import { openNetFile } from "./yaml/net-file.ts";

/** What is simulated: a strategy, or a user's net. */
export interface Subject {
  readonly name: string;
  /** What can be assigned, besides the settings of a run. */
  readonly parameters: readonly string[];
  jobAt(assignments: Assignments): Promise<Job>;
  /** The message of a fault, with the place in the user's file where that is known. */
  locate(message: string): string;
}

export interface TraceChoice extends TraceOptions {
  readonly trace?: string | undefined;
}

export async function strategySubject(name: Strategy, choice: TraceChoice = {}): Promise<Subject> {
  const trace = choice.trace === undefined ? undefined : profileOf(await readTrace(choice.trace, choice));
  return {
    name,
    parameters: parametersOf(name),
    jobAt: async (assignments) => ({ model: name, settings: parseSettings(assignments), trace }),
    locate: (message) => message,
  };
}

function netSubject(file: string): Subject {
  const { parameters, netAt, locate } = openNetFile(file);
  return {
    name: file,
    parameters,
    async jobAt(assignments) {
      const ofRun = Object.entries(assignments).filter(([name]) => !parameters.includes(name));
      return { model: await netAt(assignments), settings: parseSettings(Object.fromEntries(ofRun)) };
    },
    locate,
  };
}

export async function openSubject(name: string, choice: TraceChoice): Promise<Subject> {
  if (isStrategy(name)) return strategySubject(name, choice);
  if (!/[./]/.test(name) && !existsSync(name))
    throw new InputError(
      `unknown model ${quote(name)}; give spr, cls, mbs, paper or a YAML file${didYouMean(name, ["spr", "cls", "mbs", "paper"])}`,
    );
  if (choice.trace !== undefined)
    throw new InputError(`${name}: a net names its own traces; give a transition \`speed: { trace: FILE }\``);
  return netSubject(name);
}
