import type { RandomStream } from "../../support/random.ts";
import type { Distribution } from "../net.ts";
import { flatten } from "./flat.ts";

const EXPONENTIAL = 0;
const H2 = 1;
const ERLANG = 2;
const LOGNORMAL = 3;
/** One of a list of values, which also serves for a deterministic time. */
const LISTED = 4;

export interface Distributions {
  readonly kind: Uint8Array;
  /** Distribution i has its parameters from `start[i]` up to `start[i + 1]`. */
  readonly start: Int32Array;
  readonly parameters: Float64Array;
}

function encode(distribution: Distribution): readonly [kind: number, parameters: readonly number[]] {
  switch (distribution.type) {
    case "exponential":
      return [EXPONENTIAL, [distribution.mean]];
    case "h2": {
      const { mean, probability = 0.2 } = distribution;
      return [H2, [probability, mean / (2 * probability), mean / (2 * (1 - probability))]];
    }
    case "erlang":
      return [ERLANG, [distribution.mean / distribution.phases, distribution.phases]];
    case "lognormal": {
      const variance = Math.log1p(distribution.cv ** 2);
      return [LOGNORMAL, [distribution.mean * Math.exp(-variance / 2), Math.sqrt(variance)]];
    }
    case "deterministic":
      return [LISTED, [distribution.mean]];
    case "empirical":
      return [LISTED, distribution.values];
  }
}

export function compileDistributions(distributions: readonly Distribution[]): Distributions {
  const encoded = distributions.map(encode);
  const lists = encoded.map(([, parameters]) => parameters);
  return {
    kind: Uint8Array.from(encoded, ([kind]) => kind),
    start: flatten(lists).start,
    parameters: Float64Array.from(lists.flat()),
  };
}

export class Sampler {
  /** The time that was drawn last. */
  time = 0;
  readonly #distributions: Distributions;
  readonly #random: RandomStream;

  constructor(distributions: Distributions, random: RandomStream) {
    this.#distributions = distributions;
    this.#random = random;
  }

  draw(distribution: number): void {
    const { kind, start, parameters } = this.#distributions;
    const at = start[distribution]!;
    const uniform = this.#random.next();
    switch (kind[distribution]) {
      case EXPONENTIAL:
        this.time = -parameters[at]! * Math.log(uniform);
        break;
      case H2:
        this.time = -parameters[at + 2 - Number(uniform < parameters[at]!)]! * Math.log(this.#random.next());
        break;
      case ERLANG: {
        let logarithms = Math.log(uniform);
        for (let phase = 1; phase < parameters[at + 1]!; phase++) logarithms += Math.log(this.#random.next());
        this.time = -parameters[at]! * logarithms;
        break;
      }
      case LOGNORMAL: {
        const normal = Math.sqrt(-2 * Math.log(uniform)) * Math.cos(2 * Math.PI * this.#random.next());
        this.time = parameters[at]! * Math.exp(parameters[at + 1]! * normal);
        break;
      }
      default:
        this.time = parameters[at + ((uniform * (start[distribution + 1]! - at)) | 0)]!;
    }
  }
}
