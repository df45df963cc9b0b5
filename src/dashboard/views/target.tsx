import type { JSX } from "preact";
import type { HistoryReply, Span } from "../../daemon/api/history.ts";
import type { Status, TargetStatus } from "../../daemon/status.ts";
import { budgetWarning, ESTIMATED, lateCauses, overspendOf } from "../../daemon/status-words.ts";
import { formatShare } from "../../util/format.ts";
import type { View } from "../address.ts";
import { navigate } from "../browser.ts";
import { targetPath, useFetched } from "../fetched.ts";
import { budgetOf, conditionOf, durationText, lateText, numberText, rateText, sentence, wholeText } from "../words.ts";
import { Badges } from "./badges.tsx";
import { Charts } from "./charts.tsx";
import { Decisions, ExplanationDialog } from "./decisions.tsx";
import { WhatIf } from "./what-if.tsx";

interface Props {
  readonly name: string;
  readonly target: TargetStatus;
  readonly status: Status;
  readonly view: View;
  readonly every: number;
}

/** Seconds. An explanation follows a decision for five minutes, or for its horizon. */
const FRESH = 600;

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
          ["Error budget", wholeText(budgetLeft), overspendOf(target) > 0 ? "overspent" : "requests left"],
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

/** The present beside the objective's period: either can be well while the other is not. */
function Standing({ name, target, status }: Pick<Props, "name" | "target" | "status">): JSX.Element {
  const budget = budgetOf(target);
  const warning = budgetWarning(target);
  return (
    <>
      <ul class="standing">
        <li>
          Now <Badges badges={[conditionOf(name, target, status)]} />
        </li>
        {budget && (
          <li>
            Over days <Badges badges={[budget]} />
          </li>
        )}
      </ul>
      {warning && <p class="banner warn">{sentence(warning)}</p>}
    </>
  );
}

/** By target, so that one which is shown again has it even while requests fail. */
const lastKnown = new Map<string, HistoryReply>();

function useHistory(name: string, span: Span, every: number): { history: HistoryReply | null; trouble: string | null } {
  const { reply, problem } = useFetched<HistoryReply>(targetPath(name, "history", { span }), { every });
  if (reply) lastKnown.set(name, reply);
  const history = lastKnown.get(name) ?? null;
  const failure = history ? "are the last known, as new ones could not be read" : "could not be read";
  return { history, trouble: problem && sentence(`the decisions and charts ${failure}: ${problem}`) };
}

export function Target({ name, target, status, view: { span, at, question }, every }: Props): JSX.Element {
  const { history, trouble } = useHistory(name, span, every);
  const { slo } = target.settings;
  // The address names the target even if it is only the first, since another may be first for whoever opens it.
  const show: typeof navigate = (changes, method) => navigate({ target: name, ...changes }, method);
  const explain = (time: number | null): void => show({ at: time });
  return (
    <section class="target" aria-labelledby="target-name">
      <div class="card summary">
        <div class="heading">
          <h2 id="target-name">{name}</h2>
          <p class="note">{aimOf(target)}</p>
          <button type="button" onClick={() => explain(status.time)}>
            Explain now
          </button>
        </div>
        <Standing {...{ name, target, status }} />
        <Figures target={target} />
        <p class="reason">{target.reason}</p>
        <p class="note">{findingsOf(target)}</p>
      </div>
      {trouble && (
        <p class="banner warn" role="alert">
          {trouble}
        </p>
      )}
      <div class="pair">
        <Decisions decisions={history?.decisions ?? null} onOpen={explain} />
        {slo && (
          <WhatIf
            {...{ name, target, slo, question }}
            onAsk={(asked) => show({ question: asked }, question ? "replaceState" : "pushState")}
          />
        )}
      </div>
      <Charts {...{ history, target, status, span }} onPick={explain} onSpan={(chosen) => show({ span: chosen })} />
      {at !== null && (
        <ExplanationDialog
          key={at}
          name={name}
          time={at}
          isFresh={(status.time ?? 0) < at + FRESH}
          onClose={() => explain(null)}
        />
      )}
    </section>
  );
}
