/** Uniform in (0, 1), never either end, so that its logarithm is finite. */
export type Random = () => number;

const rotate = (bits: number, by: number): number => (bits << by) | (bits >>> (32 - by));

/** The 32-bit finaliser of MurmurHash3. */
function scramble(value: number): number {
  const once = Math.imul(value ^ (value >>> 16), 0x85ebca6b);
  const twice = Math.imul(once ^ (once >>> 13), 0xc2b2ae35);
  return twice ^ (twice >>> 16);
}

/** The state of the xoshiro128** generator of Blackman and Vigna. Its period is so long that no two seeds' sequences overlap. */
export interface RandomState {
  a: number;
  b: number;
  c: number;
  d: number;
}

/** `stream` gives further independent sequences for one seed, such as one for each replication. */
export function randomState(seed: number, stream = 0): RandomState {
  const a = scramble(seed + 0x9e3779b9);
  const b = scramble(a + stream + 0x7f4a7c15);
  const c = scramble(b + Math.floor(seed / 2 ** 32) + 0x3c6ef372);
  return { a, b, c, d: scramble(c + 0x78dde6e4) };
}

export function draw(state: RandomState): number {
  const { a, b } = state;
  const c = state.c ^ a;
  const d = state.d ^ b;
  state.a = a ^ d;
  state.b = b ^ c;
  state.c = c ^ (b << 9);
  state.d = rotate(d, 11);
  return ((Math.imul(rotate(Math.imul(b, 5), 7), 9) >>> 0) + 0.5) / 2 ** 32;
}

export class RandomStream {
  readonly #state: RandomState;

  constructor(seed: number, stream = 0) {
    this.#state = randomState(seed, stream);
  }

  next(): number {
    return draw(this.#state);
  }
}

export function seededRandom(seed: number, stream = 0): Random {
  const state = randomState(seed, stream);
  return () => draw(state);
}
