import type { RandomStream } from "../../util/random.ts";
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

/** Random numbers are drawn this many at a time: a tight loop overlaps their logarithms, and boxes none of them. */
const BLOCK = 32;

export class Sampler {
  /** The time that was drawn last. */
  time = 0;
  readonly #distributions: Distributions;
  readonly #random: RandomStream;
  /** Uniform numbers, and exponential ones of mean 1. Each block is used up from its end. */
  readonly #uniforms = new Float64Array(BLOCK);
  readonly #exponentials = new Float64Array(BLOCK);
  #uniformsLeft = 0;
  #exponentialsLeft = 0;

  constructor(distributions: Distributions, random: RandomStream) {
    this.#distributions = distributions;
    this.#random = random;
  }

  /** One of the whole numbers below `count`, each as likely. */
  pick(count: number): number {
    return (this.#uniforms[this.#nextUniform()]! * count) | 0;
  }

  draw(distribution: number): void {
    const { kind, start, parameters } = this.#distributions;
    const at = start[distribution]!;
    const exponentials = this.#exponentials;
    switch (kind[distribution]) {
      case EXPONENTIAL:
        this.time = parameters[at]! * exponentials[this.#nextExponential()]!;
        break;
      case H2: {
        const phase = Number(this.#uniforms[this.#nextUniform()]! < parameters[at]!);
        this.time = parameters[at + 2 - phase]! * exponentials[this.#nextExponential()]!;
        break;
      }
      case ERLANG:
        this.time = 0;
        for (let phase = 0; phase < parameters[at + 1]!; phase++)
          this.time += parameters[at]! * exponentials[this.#nextExponential()]!;
        break;
      case LOGNORMAL: {
        const radius = Math.sqrt(2 * exponentials[this.#nextExponential()]!);
        const normal = radius * Math.cos(2 * Math.PI * this.#uniforms[this.#nextUniform()]!);
        this.time = parameters[at]! * Math.exp(parameters[at + 1]! * normal);
        break;
      }
      default:
        this.time = parameters[at + this.pick(start[distribution + 1]! - at)]!;
    }
  }

  #nextUniform(): number {
    if (this.#uniformsLeft === 0) this.#drawUniforms();
    return --this.#uniformsLeft;
  }

  #nextExponential(): number {
    if (this.#exponentialsLeft === 0) this.#drawExponentials();
    return --this.#exponentialsLeft;
  }

  #drawUniforms(): void {
    for (let i = 0; i < BLOCK; i++) this.#uniforms[i] = this.#random.next();
    this.#uniformsLeft = BLOCK;
  }

  #drawExponentials(): void {
    for (let i = 0; i < BLOCK; i++) this.#exponentials[i] = -Math.log(this.#random.next());
    this.#exponentialsLeft = BLOCK;
  }
}
