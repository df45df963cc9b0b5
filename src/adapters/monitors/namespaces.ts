import type { Selection } from "./presets.ts";
import type { Sample } from "./sample.ts";

/** Where a gateway sends a call that names no namespace, unless it is told otherwise. */
const DEFAULT_NAMESPACE = "openfaas-fn";

/**
 * Tells whether a function's series are those of NAME or of NAME.NAMESPACE. Some gateways never add the namespace. On
 * one that does, NAME alone is a function of another namespace.
 */
export class Namespaces {
  /** It is remembered, since a gateway that has just restarted may know the other function and not yet this one. */
  readonly #qualified = new Set<string>();

  /** The selection with only the target's own names, going by some samples of both. */
  own(selection: Selection, samples: readonly Pick<Sample, "name" | "labels">[]): Selection {
    const { filter, preset } = selection;
    if (!filter || !selection.isAmbiguous) return selection;
    const [bare = "", qualified = ""] = filter.values;
    const of = (value: string) => samples.filter(({ labels }) => labels[filter.label] === value);
    const isListed = (value: string): boolean => of(value).some(({ name }) => name === preset.listing);
    const mayBeAlias = qualified === `${bare}.${DEFAULT_NAMESPACE}` && !(isListed(bare) && isListed(qualified));
    const key = `${preset.arrivals} ${qualified}`;
    if (!mayBeAlias && of(qualified).length > 0) this.#qualified.add(key);
    if (!this.#qualified.has(key)) return selection;
    return { ...selection, filter: { ...filter, values: [qualified] }, isAmbiguous: false };
  }
}
