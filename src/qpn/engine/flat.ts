// Helpers for flat arrays. In this folder every index comes from the compiler or the token pool and is in range,
// which is why `!` is allowed here and nowhere else.

export const NONE = -1;

/** Lists of lists in two arrays: list i is `items[start[i]]` up to, but not including, `items[start[i + 1]]`. */
export interface Lists {
  readonly start: Int32Array;
  readonly items: Int32Array;
}

export function flatten(lists: readonly (readonly number[])[]): Lists {
  const start = new Int32Array(lists.length + 1);
  for (const [index, list] of lists.entries()) start[index + 1] = start[index]! + list.length;
  const items = new Int32Array(start[lists.length]!);
  for (const [index, list] of lists.entries()) items.set(list, start[index]);
  return { start, items };
}

export function doubledInts(array: Int32Array): Int32Array {
  const larger = new Int32Array(2 * array.length);
  larger.set(array);
  return larger;
}

export function doubledFloats(array: Float64Array): Float64Array {
  const larger = new Float64Array(2 * array.length);
  larger.set(array);
  return larger;
}
