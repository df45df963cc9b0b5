import type { JSX } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import type { Status } from "../../daemon/status.ts";
import { linkTo } from "../browser.ts";
import { type Condition, conditionOf, numberText, rateText } from "../words.ts";

/** Of more, some may be scrolled out of sight, and their troubles with them. */
const FEW = 4;

function Tally({ conditions }: { readonly conditions: readonly Condition[] }): JSX.Element {
  const troubles = conditions.filter(({ tone }) => tone === "bad" || tone === "warn");
  const tones = new Map(troubles.map(({ word, tone }) => [word, tone]));
  return (
    <p class="tally note">
      {conditions.length} targets
      {[...tones].sort().map(([word, tone]) => (
        <span key={word} class={`badge ${tone}`}>
          {word}: {troubles.filter((trouble) => trouble.word === word).length}
        </span>
      ))}
    </p>
  );
}

export function TargetList({ status, shown }: { readonly status: Status; readonly shown: string }): JSX.Element {
  const list = useRef<HTMLElement>(null);
  useLayoutEffect(() => {
    list.current?.querySelector("[aria-current]")?.scrollIntoView({ block: "nearest" });
  }, [shown]);
  const tiles = Object.entries(status.targets).map(([name, target]) => ({
    name,
    target,
    ...conditionOf(name, target, status),
  }));
  return (
    <>
      {tiles.length > FEW && <Tally conditions={tiles} />}
      <nav ref={list} class="targets" aria-label="Targets">
        {tiles.map(({ name, target: { ready, replicas, decision }, word, tone }) => (
          <a key={name} href={linkTo(name)} aria-current={name === shown ? "page" : undefined}>
            <b>{name}</b>
            <span class={`badge ${tone}`}>{word}</span>
            <span class="note">
              {numberText(ready)} of {numberText(replicas)} ready
              {decision.traffic && ` · ${rateText(decision.arrivals ?? decision.traffic.rate)}`}
            </span>
          </a>
        ))}
      </nav>
    </>
  );
}
