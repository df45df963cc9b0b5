import { dirname } from "node:path";
import * as z from "zod";
import { checkNet, NetError } from "../../qpn/check.ts";
import { type Arc, type Net, type Place, type Profile, REQUEST } from "../../qpn/net.ts";
import { readTrace } from "../../traces/read-trace.ts";
import type { Trace } from "../../traces/trace.ts";
import { InputError, messageOf } from "../../util/errors.ts";
import { quote } from "../../util/format.ts";
import { readYamlFile } from "../../util/yaml-file.ts";
import { headerSchema, type NetDocument, netSchema } from "./net-schema.ts";
import type { Assignments } from "./settings.ts";

/** A trace's rates from time zero. A gap is unknown load, so the last rate holds through it. After the end it is zero. */
export function profileOf({ times, rates, step }: Trace): Profile {
  const [start = 0, last = 0] = [times[0], times.at(-1)];
  return {
    times: Float64Array.from({ length: times.length + 1 }, (_, i) => (times[i] ?? last + step) - start),
    values: Float64Array.from({ length: times.length + 1 }, (_, i) => rates[i] ?? 0),
  };
}

export interface NetFile {
  readonly parameters: readonly string[];
  /** The checked net, with `assignments` in place of its parameters' own values. */
  netAt(assignments: Assignments): Promise<Net>;
  /** A `NetError`'s message, with the file and the line of the element that it names. */
  locate(message: string): string;
}

type Speed = NonNullable<NetDocument["transitions"][string]["speed"]>;

const read = <T>(file: string, schema: z.ZodType<T>): T => readYamlFile(file, schema, { scalarsAsText: true });

function locate(file: string, message: string): string {
  const [, kind, name, problem] = /^(place|transition) (".*?(?<!\\)(?:\\\\)*"): (.*)/s.exec(message) ?? [];
  const fault =
    kind && name
      ? { path: [`${kind}s`, JSON.parse(name)], message: problem }
      : message.startsWith("instances: ") && { path: ["instances"], message: message.slice("instances: ".length) };
  try {
    // The reader knows the lines, and tells them to a schema that objects.
    if (fault)
      read(
        file,
        z.unknown().superRefine((_, context) => context.addIssue({ code: "custom", ...fault })),
      );
  } catch (error) {
    return messageOf(error);
  }
  return `${file}: ${message}`;
}

function placeOf([name, given]: [string, NetDocument["places"][string]]): Place {
  const { colour = REQUEST, tokens = {}, discipline = "fcfs", servers, service, serviceByColour } = given ?? {};
  return {
    name,
    tokens: Object.fromEntries([
      ...(given?.colour ? [[colour, 0]] : []),
      ...Object.entries(tokens).map(([own, count]) => [own || colour, count]),
    ]),
    queue: service && { discipline, servers, service, serviceByColour },
  };
}

async function netOf(document: NetDocument, profileFor: (speed: Speed) => Promise<Profile>): Promise<Net> {
  const { colours, places, instances } = document;
  const coloured = (arcs: readonly Arc[] = []): Arc[] =>
    arcs.map((arc) => ({ ...arc, colour: arc.colour ?? places[arc.place]?.colour }));
  const transitions = [];
  for (const [name, { inputs, outputs, speed, ...rest }] of Object.entries(document.transitions)) {
    transitions.push({
      ...rest,
      name,
      inputs: coloured(inputs),
      outputs: coloured(outputs),
      speed: speed && (await profileFor(speed)),
    });
  }
  return { colours, places: Object.entries(places).map(placeOf), transitions, instances };
}

/** Taking a colour that a place never gets is nearly always a forgotten `colour`, and would only show as a dead net. */
function checkColours(net: Net): void {
  const slot = (place: string, colour = REQUEST): string => JSON.stringify([place, colour]);
  const filled = new Set([
    ...net.places.flatMap(({ name, tokens = {} }) => Object.keys(tokens).map((colour) => slot(name, colour))),
    ...net.transitions.flatMap(({ outputs = [] }) => outputs.map(({ place, colour }) => slot(place, colour))),
  ]);
  for (const { name, inputs = [] } of net.transitions) {
    const starved = inputs.find(({ place, colour }) => !filled.has(slot(place, colour)));
    if (!starved) continue;
    throw new NetError(
      `transition ${quote(name)}: place ${quote(starved.place)} never holds the colour ${quote(starved.colour ?? REQUEST)}; give the arc or the place a \`colour\``,
    );
  }
}

/** Where a net's document comes from. `say` is told how its traces were read. */
interface DocumentSource extends Pick<NetFile, "locate"> {
  read<T>(schema: z.ZodType<T>): T;
  readonly directory: string;
  readonly say?: (line: string) => void;
}

export function openNetFile(file: string): NetFile {
  return openNet({
    read: (schema) => read(file, schema),
    directory: dirname(file),
    locate: (message) => locate(file, message),
  });
}

export function openNet(source: DocumentSource): NetFile {
  const defaults = source.read(headerSchema).parameters ?? {};
  // A sweep builds the net for every point, and they can all share a trace.
  const traces = new Map<string, Profile>();
  async function profileFor({ trace, steps = [], ...options }: Speed): Promise<Profile> {
    if (!trace) return { times: steps.map(([time]) => time), values: steps.map(([, speed]) => speed) };
    const key = JSON.stringify([trace, options]);
    const profile = traces.get(key) ?? profileOf(await readTrace(trace, options, source.say));
    traces.set(key, profile);
    return profile;
  }
  return {
    parameters: Object.keys(defaults),
    async netAt(assignments) {
      const overrides = Object.entries(assignments).filter(([name]) => Object.hasOwn(defaults, name));
      const schema = netSchema({ ...defaults, ...Object.fromEntries(overrides) }, source.directory);
      const net = await netOf(source.read(schema), profileFor);
      try {
        checkNet(net);
        checkColours(net);
      } catch (error) {
        throw error instanceof NetError ? new InputError(source.locate(error.message)) : error;
      }
      return net;
    },
    locate: source.locate,
  };
}
