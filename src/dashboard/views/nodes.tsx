import type { JSX } from "preact";
import type { ClusterStatus, NodeStatus } from "../../daemon/nodes.ts";
import { capacityTaken, nodeBadges, throttlingOf, whyUnknown } from "../../daemon/status-words.ts";
import { countOf, formatBytes } from "../../util/format.ts";
import { percentText, sentence, UNKNOWN } from "../words.ts";
import { Badges } from "./badges.tsx";

function Use({ term, used, total }: { term: string; used: number | null; total: string | null }): JSX.Element {
  return (
    <>
      <dt>{term}</dt>
      <dd>
        {percentText(used)} {total && <span class="note">of {total}</span>}
        {used !== null && <meter aria-label={term} value={used} high={0.85} optimum={0} />}
      </dd>
    </>
  );
}

function Node({ node }: { readonly node: NodeStatus }): JSX.Element {
  const { name, cpu, memory, temperature } = node;
  const why = whyUnknown(node);
  return (
    <li class="card">
      <div class="heading">
        <h3>{name}</h3>
        <Badges badges={nodeBadges(node)} />
      </div>
      {why && <p class="note">{sentence(why)}</p>}
      <dl>
        <Use term="CPU" used={cpu.used} total={cpu.total === null ? null : countOf(cpu.total, "core")} />
        <Use term="Memory" used={memory.used} total={memory.total === null ? null : formatBytes(memory.total)} />
        <dt>Temperature</dt>
        <dd>{temperature === null ? UNKNOWN : `${Math.round(temperature)} °C`}</dd>
        <dt>Throttling</dt>
        <dd>{throttlingOf(node) ?? UNKNOWN}</dd>
      </dl>
    </li>
  );
}

export function Nodes({ nodes, capacity }: ClusterStatus): JSX.Element {
  return (
    <section class="nodes" aria-labelledby="nodes">
      <div class="heading">
        <h2 id="nodes">Nodes</h2>
        <p class="note">{capacityTaken({ capacity })}</p>
      </div>
      {nodes.length === 0 && <p class="note">No node is known. They appear once their agents report.</p>}
      <ul>
        {nodes.map((node) => (
          <Node key={node.name} node={node} />
        ))}
      </ul>
    </section>
  );
}
