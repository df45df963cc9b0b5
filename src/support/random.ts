/** Uniform in (0, 1), never either end, so that its logarithm is finite. */
export type Random = () => number;

/** A repeatable sequence: a Weyl counter through the 32-bit finaliser of MurmurHash3. */
export function seededRandom(seed: number): Random {
  let state = Math.imul(seed, 0x2c1b3c6d);
  return () => {
    state = (state + 0x9e3779b9) | 0;
    let bits = Math.imul(state ^ (state >>> 16), 0x85ebca6b);
    bits = Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35);
    return (((bits ^ (bits >>> 16)) >>> 0) + 0.5) / 2 ** 32;
  };
}
