import type { JSX } from "preact";
import type { Status } from "../../daemon/status.ts";
import { linkTo } from "../browser.ts";
import { conditionOf } from "../condition.ts";
import { numberText, rateText } from "../words.ts";

export function TargetList({ status, shown }: { readonly status: Status; readonly shown: string }): JSX.Element {
  return (
    <nav class="targets" aria-label="Targets">
      {Object.entries(status.targets).map(([name, target]) => {
        const { word, tone } = conditionOf(name, target, status);
        const { traffic } = target.decision;
        return (
          <a key={name} href={linkTo(name)} aria-current={name === shown ? "page" : undefined}>
            <b title={name}>{name}</b>
            <span class={`badge ${tone}`}>{word}</span>
            <span class="note">
              {numberText(target.ready)} of {numberText(target.replicas)} ready
              {traffic && ` · ${rateText(traffic.rate)}`}
            </span>
          </a>
        );
      })}
    </nav>
  );
}
