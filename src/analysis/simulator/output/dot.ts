// A net as a Graphviz drawing, in the usual notation.
import {
  type Arc,
  type Distribution,
  type Net,
  type Place,
  REQUEST,
  RESOURCE,
  type Transition,
} from "../../../qpn/net.ts";
import { formatDuration } from "../../../util/format.ts";

type Line = string | false | undefined;

/** Graphviz reads backslash escapes and HTML entities in a label. */
function quoted(...lines: readonly Line[]): string {
  const escaped = lines.flatMap((line) => (line ? line.replace(/["\\]/g, "\\$&").replaceAll("&", "&amp;") : []));
  return `"${escaped.join("\\n")}"`;
}

function timeText(time: Distribution): string {
  return time.type === "empirical" ? "empirical" : `${time.type} ${formatDuration(time.mean)}`;
}

function placeStyle({ name, tokens = {}, queue }: Place): string {
  const marking = Object.entries(tokens)
    .filter(([, count]) => count > 0)
    .map(([colour, count]) => `● ${count}${colour === RESOURCE ? "" : ` ${colour}`}`);
  const label = quoted(
    name,
    queue && `${queue.discipline}${(queue.servers ?? 1) > 1 ? ` × ${queue.servers}` : ""}`,
    queue && timeText(queue.service),
    ...Object.entries(queue?.serviceByColour ?? {}).map(([colour, time]) => `${colour}: ${timeText(time)}`),
    ...marking,
  );
  return `label=${label}${queue ? ", peripheries=2" : ""}`;
}

function transitionStyle({ name, delay, speed, priority, weight, shortest }: Transition): string {
  const label = quoted(
    name,
    delay && timeText(delay),
    speed && "at a changing speed",
    priority !== undefined && `priority ${priority}`,
    shortest && `shortest ${shortest}`,
    weight !== undefined && `weight ${weight}`,
  );
  return `label=${label}, shape=box${delay ? "" : ", style=filled, fillcolor=black, fontcolor=white, height=0.25"}`;
}

function arcStyle({ colour = REQUEST, weight = 1 }: Arc): string {
  const label = [weight > 1 && weight, colour !== REQUEST && colour !== RESOURCE && colour].filter(Boolean).join(" ");
  return `label=${quoted(label)}${colour === RESOURCE ? ", style=dashed" : ""}`;
}

export function toDot({ places, transitions }: Net): string {
  const ids = new Map(places.map(({ name }, i) => [name, `p${i}`]));
  const statements = [
    "rankdir=LR",
    'node [fontname="sans-serif", fontsize=10]',
    'edge [fontname="sans-serif", fontsize=9]',
    ...places.map((place, i) => `p${i} [${placeStyle(place)}]`),
    ...transitions.flatMap((transition, i) => {
      const { inputs = [], outputs = [], inhibitors = [] } = transition;
      return [
        `t${i} [${transitionStyle(transition)}]`,
        ...inputs.map((arc) => `${ids.get(arc.place)} -> t${i} [${arcStyle(arc)}]`),
        ...outputs.map((arc) => `t${i} -> ${ids.get(arc.place)} [${arcStyle(arc)}]`),
        ...inhibitors.map(
          (arc) => `${ids.get(arc.place)} -> t${i} [${arcStyle(arc)}, arrowhead=odot, color=firebrick]`,
        ),
      ];
    }),
  ];
  return `digraph net {\n${statements.map((statement) => `  ${statement};\n`).join("")}}\n`;
}
