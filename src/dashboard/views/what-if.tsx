import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { Objective } from "../../core/settings.ts";
import type { WhatIfReply } from "../../daemon/api/targets.ts";
import type { TargetStatus } from "../../daemon/status.ts";
import { countOf, formatNumber } from "../../util/format.ts";
import { targetPath, useFetched } from "../fetched.ts";
import { durationText, lateText, percentText, rateText, sentence } from "../words.ts";

interface Props {
  readonly name: string;
  readonly target: TargetStatus;
  readonly slo: Objective;
}

interface DialProps {
  readonly label: string;
  readonly value: string;
  readonly range: { readonly min: number; readonly max: number; readonly step: number };
  onInput(value: string): void;
}

/** Seconds for which a dial must rest before the model is asked. */
const SETTLE = 0.15;

/**
 * A slider for the usual range, and a field that goes beyond it. Only the user changes a dial that has the focus: a new
 * value would drop the selection, so that typing 100 gives 7.77100, and a new range would move the slider's thumb.
 */
function Dial({ label, onInput, ...latest }: DialProps): JSX.Element {
  const [held, hold] = useState<typeof latest | null>(null);
  const { value, range } = held ?? latest;
  const input = {
    value,
    onFocus: () => hold({ value, range }),
    // A field stays the active one while another window is in front.
    onBlur: (event: Event) => event.target === document.activeElement || hold(null),
    onInput(event: Event) {
      const entered = (event.target as HTMLInputElement).value;
      hold((before) => before && { ...before, value: entered });
      onInput(entered);
    },
  };
  return (
    <div class="dial">
      <label>
        {label} <input type="number" min={range.min} step={range.min > 0 ? 1 : "any"} {...input} />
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
        {rateText(rate)} on {countOf(replicas, "replica")}: {outlook}.
      </p>
      <p>
        They would be {percentText(utilisation)} busy.{" "}
        {fewest === null
          ? "No count holds the objective: too many requests are slow or fail with no waiting at all."
          : `The fewest that hold the objective: ${fewest}${fewest > most ? `, beyond the maximum of ${most}` : ""}.`}
      </p>
      <p class="note">For a steady load. {sentence(model.description)}</p>
    </>
  );
}

export function WhatIf({ name, target, slo }: Props): JSX.Element {
  const { decision, settings, calibration, model } = target;
  const rate = decision.traffic?.rate ?? 0;
  const present = { rate: formatNumber(rate), replicas: String(Math.max(1, target.replicas ?? decision.replicas)) };
  // The dials follow the target until one is touched.
  const [asked, ask] = useState<typeof present | null>(null);
  const dials = asked ?? present;
  const path = asked && targetPath(name, "what-if", asked);
  const { reply, problem, isCurrent } = useFetched<WhatIfReply>(path, { after: SETTLE, occasion: asked });
  const most = settings.replicas.max;
  const reach = Math.max(1, 1.5 * rate, 1.5 * (calibration?.max ?? 0), most * (model?.capacity ?? 0));
  const step = 10 ** Math.floor(Math.log10(reach / 50));
  return (
    <section class="card what-if" aria-labelledby="what-if">
      <h3 id="what-if">What if</h3>
      <p class="note">Asks the queueing Petri net, and changes nothing</p>
      <Dial
        label="Requests a second"
        value={dials.rate}
        range={{ min: 0, max: step * Math.ceil(reach / step), step }}
        onInput={(value) => ask({ ...dials, rate: value })}
      />
      <Dial
        label="Replicas"
        value={dials.replicas}
        range={{ min: 1, max: Math.max(2, most), step: 1 }}
        onInput={(value) => ask({ ...dials, replicas: value })}
      />
      <button type="button" disabled={!decision.traffic} onClick={() => ask(present)}>
        Ask about the present
      </button>
      <div class="outcome" role="status" aria-busy={!isCurrent}>
        {problem ? <p class="banner warn">{problem}</p> : reply && <Outcome reply={reply} slo={slo} most={most} />}
      </div>
    </section>
  );
}
