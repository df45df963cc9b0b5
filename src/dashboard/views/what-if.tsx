import type { JSX } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";
import type { Objective } from "../../core/settings.ts";
import type { WhatIfReply } from "../../daemon/api/targets.ts";
import type { TargetStatus } from "../../daemon/status.ts";
import { countOf, formatNumber } from "../../util/format.ts";
import type { Question } from "../address.ts";
import { targetPath, useFetched } from "../fetched.ts";
import { durationText, lateText, percentText, rateText, sentence } from "../words.ts";

interface Props {
  readonly name: string;
  readonly target: TargetStatus;
  readonly slo: Objective;
  readonly question: Question | null;
  onAsk(question: Question): void;
}

interface DialProps {
  readonly label: string;
  readonly value: string;
  /** Whether the value is the target's present one, and not the user's. */
  readonly isFollowing: boolean;
  readonly isWrong: boolean;
  readonly range: { readonly min: number; readonly max: number; readonly step: number };
  onInput(value: string): void;
}

const LABELS: Question = { rate: "Requests a second", replicas: "Replicas" };

/** Seconds for which a dial must rest before the model is asked and the address changes. */
const SETTLE = 0.15;

/**
 * A slider for the usual range, and a field that goes beyond it. Only the user changes a dial that has the focus: a new
 * value would drop the selection, so that typing 100 gives 7.77100, and a new range would move the slider's thumb.
 */
function Dial({ label, isFollowing, isWrong, onInput, ...latest }: DialProps): JSX.Element {
  const [held, hold] = useState<Pick<DialProps, "value" | "range" | "isFollowing"> | null>(null);
  const { range } = held ?? latest;
  const { value } = isFollowing && held?.isFollowing ? held : latest;
  const input = {
    value,
    onFocus: () => hold({ value, range, isFollowing }),
    // A field stays the active one while another window is in front.
    onBlur: (event: Event) => event.target === document.activeElement || hold(null),
    onInput: (event: Event) => onInput((event.target as HTMLInputElement).value),
  };
  return (
    <div class="dial">
      <label>
        {label}{" "}
        <input type="number" aria-invalid={isWrong} min={range.min} step={range.min > 0 ? 1 : "any"} {...input} />
      </label>
      <input type="range" aria-label={`${label}, slider`} {...range} {...input} />
    </div>
  );
}

function Outcome({ reply, slo, most }: { reply: WhatIfReply; slo: Objective; most: number }): JSX.Element {
  const { rate, replicas, utilisation, meanLatency, lateShare, holds, fewest, model } = reply;
  const mayFail = model.refuses || model.failing > 1e-5;
  const outlook =
    meanLatency === null
      ? "the queue grows without end"
      : `${durationText(meanLatency)} on average, ${lateText(lateShare)} ${mayFail ? "refused, failed or " : ""}over ${durationText(slo.latency)}`;
  return (
    <>
      <p class="headline">
        <span class={`badge ${holds ? "good" : "bad"}`}>
          {holds ? "holds" : meanLatency === null ? "overload" : "misses"}
        </span>{" "}
        A steady {rateText(rate)} on {countOf(replicas, "replica")}, once settled: {outlook}.
      </p>
      <p>
        They would be {percentText(utilisation)} busy.{" "}
        {fewest === null
          ? "No count holds the objective: too many requests are slow or fail with no waiting at all."
          : `The fewest that hold the objective: ${fewest}${fewest > most ? `, beyond the maximum of ${most}` : ""}.`}
      </p>
      <p class="note">{sentence(model.description)}</p>
    </>
  );
}

/** The daemon begins its refusal of a value with the key, which the page shows nowhere. */
function inPageWords(problem: string): { readonly text: string; readonly key: string | null } {
  const [key, label] = Object.entries(LABELS).find(([one]) => problem.startsWith(`${one}:`)) ?? [];
  return key ? { text: `${label}${problem.slice(key.length)}`, key } : { text: problem, key: null };
}

export function WhatIf({ name, target, slo, question, onAsk }: Props): JSX.Element {
  const { decision, settings, calibration, model } = target;
  const rate = decision.traffic?.rate ?? 0;
  const present = { rate: formatNumber(rate), replicas: String(Math.max(1, target.replicas ?? decision.replicas)) };
  const [draft, setDraft] = useState<Question | null>(null);
  const [attempt, setAttempt] = useState(0);
  useLayoutEffect(() => {
    if (!draft) return undefined;
    const timer = window.setTimeout(() => {
      onAsk(draft);
      setDraft(null);
      setAttempt((count) => count + 1);
    }, 1000 * SETTLE);
    return () => window.clearTimeout(timer);
  }, [draft]);
  const path = question && targetPath(name, "what-if", question);
  const { reply, problem, isCurrent } = useFetched<WhatIfReply>(path, { occasion: attempt });
  const refusal = question && problem ? inPageWords(problem) : null;
  const dials = draft ?? question ?? present;
  const dial = (key: keyof Question): Omit<DialProps, "range"> => ({
    label: LABELS[key],
    value: dials[key],
    isFollowing: dials === present,
    isWrong: refusal?.key === key,
    onInput: (value) => setDraft({ ...dials, [key]: value }),
  });
  const most = settings.replicas.max;
  const reach = Math.max(1, 1.5 * rate, 1.5 * (calibration?.max ?? 0), most * (model?.capacity ?? 0));
  const step = 10 ** Math.floor(Math.log10(reach / 50));
  return (
    <section class="card what-if" aria-labelledby="what-if">
      <h3 id="what-if">What if</h3>
      <p class="note">
        Assumes a steady load, once it has settled: no forecast, backlog or start-up. So a decision may predict
        otherwise. Asking changes nothing
      </p>
      <Dial {...dial("rate")} range={{ min: 0, max: step * Math.ceil(reach / step), step }} />
      <Dial {...dial("replicas")} range={{ min: 1, max: Math.max(2, most), step: 1 }} />
      <button type="button" disabled={!decision.traffic} onClick={() => setDraft(present)}>
        Ask about the present
      </button>
      <div class="outcome" role="status" aria-busy={draft !== null || (question !== null && !isCurrent)}>
        {refusal ? (
          <p class="banner warn">{refusal.text}</p>
        ) : (
          question && reply && <Outcome reply={reply} slo={slo} most={most} />
        )}
      </div>
    </section>
  );
}
