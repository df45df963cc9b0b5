/** Uniform in (0, 1), never either end, so that its logarithm is finite. */
export type Random = () => number;

const rotate = (bits: number, by: number): number => (bits << by) | (bits >>> (32 - by));

/** The 32-bit finaliser of MurmurHash3. */
function scramble(value: number): number {
  const once = Math.imul(value ^ (value >>> 16), 0x85ebca6b);
  const twice = Math.imul(once ^ (once >>> 13), 0xc2b2ae35);
  return twice ^ (twice >>> 16);
}

/** The xoshiro128** generator of Blackman and Vigna. Its period is so long that no two seeds' sequences overlap. */
export class RandomStream {
  #a: number;
  #b: number;
  #c: number;
  #d: number;

  /** `stream` gives further independent sequences for one seed, such as one for each replication. */
  constructor(seed: number, stream = 0) {
    this.#a = scramble(seed + 0x9e3779b9);
    this.#b = scramble(this.#a + stream + 0x7f4a7c15);
    this.#c = scramble(this.#b + Math.floor(seed / 2 ** 32) + 0x3c6ef372);
    this.#d = scramble(this.#c + 0x78dde6e4);
  }

  next(): number {
    const a = this.#a;
    const b = this.#b;
    const c = this.#c ^ a;
    const d = this.#d ^ b;
    this.#a = a ^ d;
    this.#b = b ^ c;
    this.#c = c ^ (b << 9);
    this.#d = rotate(d, 11);
    return ((Math.imul(rotate(Math.imul(b, 5), 7), 9) >>> 0) + 0.5) / 2 ** 32;
  }
}

export function seededRandom(seed: number): Random {
  const stream = new RandomStream(seed);
  return () => stream.next();
}
