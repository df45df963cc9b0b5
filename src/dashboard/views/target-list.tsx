import type { JSX } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import type { Span } from "../../daemon/api/history.ts";
import type { Status } from "../../daemon/status.ts";
import type { Badge } from "../../daemon/status-words.ts";
import { linkTo } from "../address.ts";
import { budgetOf, conditionOf, numberText, rateText } from "../words.ts";
import { Badges } from "./badges.tsx";

interface Props {
  readonly status: Status;
  readonly shown: string;
  readonly span: Span;
}

/** Of more, a phone has some scrolled out of sight, and their troubles with them. */
const FEW = 2;

const isTrouble = ({ tone }: Badge): boolean => tone === "bad" || tone === "warn";

function Tally({ tiles }: { readonly tiles: readonly { readonly badges: readonly Badge[] }[] }): JSX.Element {
  const troubles = tiles.flatMap(({ badges }) => badges.filter(isTrouble));
  const tones = new Map(troubles.map(({ word, tone }) => [word, tone]));
  return (
    <p class="tally note">
      {tiles.length} targets
      {[...tones].sort().map(([word, tone]) => (
        <span key={word} class={`badge ${tone}`}>
          {word}: {troubles.filter((trouble) => trouble.word === word).length}
        </span>
      ))}
    </p>
  );
}

export function TargetList({ status, shown, span }: Props): JSX.Element {
  const list = useRef<HTMLElement>(null);
  useLayoutEffect(() => {
    list.current?.querySelector("[aria-current]")?.scrollIntoView({ block: "nearest" });
  }, [shown]);
  const tiles = Object.entries(status.targets).map(([name, target]) => {
    const budget = budgetOf(target);
    return {
      name,
      target,
      badges: [conditionOf(name, target, status), ...(budget && isTrouble(budget) ? [budget] : [])],
    };
  });
  return (
    <>
      {tiles.length > FEW && <Tally tiles={tiles} />}
      <nav ref={list} class="targets" aria-label="Targets">
        {tiles.map(({ name, target: { ready, replicas, decision }, badges }) => (
          <a
            key={name}
            href={linkTo({ target: name, span, at: null, question: null })}
            aria-current={name === shown ? "page" : undefined}
          >
            <b>{name}</b>
            <Badges badges={badges} />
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
