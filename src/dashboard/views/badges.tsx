import type { JSX } from "preact";
import type { Badge } from "../../daemon/status-words.ts";

export function Badges({ badges }: { readonly badges: readonly Badge[] }): JSX.Element {
  return (
    <span class="badges">
      {badges.map(({ word, tone }) => (
        <span key={word} class={`badge ${tone}`}>
          {word}
        </span>
      ))}
    </span>
  );
}
