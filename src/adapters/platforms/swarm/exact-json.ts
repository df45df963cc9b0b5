// JSON that survives a round trip. A spec may hold 64-bit integers, such as an unlimited ulimit, which a JavaScript
// number would round; Swarm would take the rounded one for a change, and restart every task.

const MARK = "\u0000";
const STRING_OR_NUMBER = /"(?:[^"\\]|\\.)*"|-?\d[\d.eE+-]*/g;
const MARKED = /"\\u0000(-?\d+)"/g;

export function parseExactly(text: string): unknown {
  const isLong = (token: string): boolean => /^-?\d{16,}$/.test(token);
  return JSON.parse(text.replace(STRING_OR_NUMBER, (token) => (isLong(token) ? JSON.stringify(MARK + token) : token)));
}

export function stringifyExactly(value: unknown): string {
  return JSON.stringify(value).replace(MARKED, "$1");
}
