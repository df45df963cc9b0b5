// A target described by the labels of its function or service: `fuzzyscale.KEY` stands for the config's KEY.
import { serviceInLabels } from "../adapters/monitors/proxies.ts";
import type { Labelled } from "../adapters/platforms/platform.ts";
import { quote } from "../util/format.ts";
import { check, problemsOf } from "../util/problems.ts";
import { didYouMean } from "../util/suggest.ts";
import { laidOver, type Section, withDefaults } from "./defaults.ts";
import { type TargetConfig, target } from "./targets.ts";

const PREFIX = "fuzzyscale.";
/** Having one of these makes a target. */
const MARKS = ["slo.latency", "group.leader", "background"];
/** OpenFaaS's own range, which people will have set already. */
export const SCALE_LABELS = { "replicas.min": "com.openfaas.scale.min", "replicas.max": "com.openfaas.scale.max" };
/** These are text even when they look like a number. */
const TEXT_KEYS = /^(group\.leader|metrics\.)/;
/** No key of a target comes near it. */
const MAX_KEY_LENGTH = 128;

type Tree = Map<string, unknown>;

function plain(value: unknown): unknown {
  return value instanceof Map ? Object.fromEntries(Array.from(value, ([key, child]) => [key, plain(child)])) : value;
}

function scalarOf(key: string, text: string): string | number | boolean {
  if (TEXT_KEYS.test(key)) return text;
  if (text === "true" || text === "false") return text === "true";
  return /^\d*\.?\d+$/.test(text) ? Number(text) : text;
}

function nested(entries: Iterable<readonly [string, string]>): unknown {
  const root: Tree = new Map();
  for (const [key, text] of entries) {
    const path = key.split(".");
    let node = root;
    for (const part of path.slice(0, -1)) {
      if (!(node.get(part) instanceof Map)) node.set(part, new Map());
      node = node.get(part) as Tree;
    }
    node.set(path.at(-1) ?? "", scalarOf(key, text));
  }
  return plain(root);
}

/** What is wrong with a key whatever its value. Of `slo` and `slo.latency`, the later would silently replace the other. */
function keyProblem(key: string, entries: ReadonlyMap<string, string>): string | null {
  if (key.length > MAX_KEY_LENGTH) return `is longer than ${MAX_KEY_LENGTH} characters, which is the limit`;
  const outer = Array.from(key.matchAll(/\./g), ({ index }) => key.slice(0, index)).find((one) => entries.has(one));
  return outer === undefined ? null : `cannot be set together with ${quote(PREFIX + outer)}; remove that label`;
}

/** A mistyped mark counts too: the labels are then reported as wrong, where they would be passed over in silence. */
export function isTarget({ labels }: Labelled): boolean {
  const keys = Object.keys(labels).flatMap((label) => (label.startsWith(PREFIX) ? label.slice(PREFIX.length) : []));
  return keys.some((key) => MARKS.includes(key) || didYouMean(key, MARKS) !== "");
}

/** The target that the labels describe, or what is wrong with them. */
export function targetOfLabels(
  { name, labels }: Labelled,
  maxReplicas: number,
  defaults: Section = {},
): TargetConfig | string {
  const entries = new Map<string, string>();
  for (const [key, label] of Object.entries(SCALE_LABELS)) if (labels[label]) entries.set(key, labels[label]);
  for (const [label, text] of Object.entries(labels))
    if (label.startsWith(PREFIX)) entries.set(label.slice(PREFIX.length), text);
  const service = serviceInLabels(entries.get("metrics.preset") ?? Object(defaults.metrics).preset, labels);
  if (service && !entries.has("metrics.service")) entries.set("metrics.service", service);
  for (const key of entries.keys()) {
    const problem = keyProblem(key, entries);
    if (problem) return `the labels of ${quote(name)} are wrong: ${quote(PREFIX + key)}: ${problem}`;
  }
  const described = withDefaults(defaults, { ...(nested(entries) as object), name });
  const result = check(target, laidOver({ replicas: { max: maxReplicas } }, described));
  if (result.success) return result.data;
  const problems = result.error.issues
    .flatMap(problemsOf)
    .map(({ path, message }) => `${quote(PREFIX + path.join("."))}: ${message}`);
  return `the labels of ${quote(name)} are wrong: ${problems.join(", ")}`;
}
