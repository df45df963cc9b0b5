import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { HistoryReply, Span } from "../../daemon/api/history.ts";
import type { Status, TargetStatus } from "../../daemon/status.ts";
import { ESTIMATED, lateCauses } from "../../daemon/status-words.ts";
import { formatShare } from "../../util/format.ts";
import { targetPath, useFetched } from "../fetched.ts";
import { durationText, lateText, numberText, rateText, sentence, wholeText } from "../words.ts";
import { Charts } from "./charts.tsx";
import { Decisions, ExplanationDialog } from "./decisions.tsx";
import { WhatIf } from "./what-if.tsx";

interface Props {
  readonly name: string;
  readonly target: TargetStatus;
  readonly status: Status;
  readonly every: number;
}

/** Seconds. An explanation follows a decision for five minutes, or for its horizon. */
const FRESH = 600;

const SPANS: readonly (readonly [Span, string])[] = [
  ["recent", "Recent"],
  ["day", "24 hours"],
];

function aimOf({ settings: { policy, replicas, slo } }: TargetStatus): string {
  const objective = slo ? ` · ${formatShare(slo.attainment)} within ${durationText(slo.latency)}` : "";
  return `${policy} · ${replicas.min} to ${replicas.max} replicas${objective}`;
}

function findingsOf({ decision: { traffic, isLateEstimated }, model }: TargetStatus): string {
  const causes = lateCauses(traffic ?? {});
  const clauses = [causes && `late: ${causes}`, isLateEstimated && ESTIMATED, model?.description];
  return clauses.flatMap((clause) => (clause ? sentence(clause) : [])).join(" ");
}

function Figures({ target }: { readonly target: TargetStatus }): JSX.Element {
  const { decision, replicas, ready, budgetLeft, settings, queue } = target;
  const { traffic, arrivals } = decision;
  const { slo } = settings;
  const left = budgetLeft === null ? null : Math.round(budgetLeft);
  const counts = `${numberText(ready)} ready${decision.replicas === replicas ? "" : `, wants ${decision.replicas}`}`;
  const figures = [
    ["Replicas", numberText(replicas), counts],
    ...(slo
      ? [
          ["Load", rateText(arrivals ?? traffic?.rate), `${rateText(traffic?.throughput)} done`],
          ["Mean latency", durationText(traffic?.meanLatency), `objective ${durationText(slo.latency)}`],
          [
            decision.isLateEstimated ? "Late, estimated" : "Late",
            lateText(traffic?.lateShare),
            `${lateText(1 - slo.attainment)} allowed`,
          ],
          ["Error budget", wholeText(left), (left ?? 0) < 0 ? "overspent" : "requests left"],
        ]
      : []),
    ...(queue ? [["Backlog", wholeText(queue.backlog), `mean wait ${durationText(queue.wait)}`]] : []),
  ];
  return (
    <dl class="figures">
      {figures.map(([term, value, note]) => (
        <div key={term}>
          <dt>{term}</dt>
          <dd class="value">{value}</dd>
          <dd class="note">{note}</dd>
        </div>
      ))}
    </dl>
  );
}

export function Target({ name, target, status, every }: Props): JSX.Element {
  const [span, setSpan] = useState<Span>("recent");
  const [explained, explain] = useState<number | null>(null);
  const history = useFetched<HistoryReply>(targetPath(name, "history", { span }), { every }).reply;
  const { slo } = target.settings;
  return (
    <section class="target" aria-labelledby="target-name">
      <div class="card summary">
        <div class="heading">
          <h2 id="target-name">{name}</h2>
          <p class="note">{aimOf(target)}</p>
          <button type="button" onClick={() => explain(status.time)}>
            Explain now
          </button>
          <fieldset class="spans" aria-label="Period of the charts">
            {SPANS.map(([value, label]) => (
              <button key={value} type="button" aria-pressed={value === span} onClick={() => setSpan(value)}>
                {label}
              </button>
            ))}
          </fieldset>
        </div>
        <Figures target={target} />
        <p class="reason">{target.reason}</p>
        <p class="note">{findingsOf(target)}</p>
      </div>
      {history && <Charts history={history} target={target} dryRun={status.dryRun} onPick={explain} />}
      <div class="pair">
        <Decisions decisions={history?.decisions ?? []} onOpen={explain} />
        {slo && <WhatIf name={name} target={target} slo={slo} />}
      </div>
      {explained !== null && (
        <ExplanationDialog
          name={name}
          time={explained}
          isFresh={(status.time ?? 0) < explained + FRESH}
          onClose={() => explain(null)}
        />
      )}
    </section>
  );
}
