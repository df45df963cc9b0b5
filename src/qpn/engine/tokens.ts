import { doubledFloats, doubledInts, NONE } from "./flat.ts";

const INITIAL_CAPACITY = 64;

/** A first-in first-out line of tokens, linked through the tokens themselves. `head` is NONE if it is empty. */
export interface Line {
  head: number;
  tail: number;
}

export function emptyLine(): Line {
  return { head: NONE, tail: NONE };
}

/** The tokens that have an identity: every request, and a resource while it is in a queue. Their records are reused. */
export class Tokens {
  born: Float64Array = new Float64Array(INITIAL_CAPACITY);
  /** When it came to the place where it is. */
  entered: Float64Array = new Float64Array(INITIAL_CAPACITY);
  /** In service: the time that it needs on a whole server. */
  work: Float64Array = new Float64Array(INITIAL_CAPACITY);
  /** Under processor sharing: the place's virtual time at which it is done. */
  finish: Float64Array = new Float64Array(INITIAL_CAPACITY);
  /** In a queueing place: the slot that it goes to when it has been served. */
  slot: Int32Array = new Int32Array(INITIAL_CAPACITY);
  /** The next in its line, or its two children in a heap. */
  next: Int32Array = new Int32Array(INITIAL_CAPACITY);
  other: Int32Array = new Int32Array(INITIAL_CAPACITY);
  /** The most that have been alive at once. */
  peak = 0;
  #free = NONE;

  create(): number {
    const token = this.#free;
    if (token !== NONE) {
      this.#free = this.next[token]!;
      return token;
    }
    if (this.peak === this.next.length) this.#grow();
    return this.peak++;
  }

  destroy(token: number): void {
    this.next[token] = this.#free;
    this.#free = token;
  }

  push(line: Line, token: number): void {
    if (line.head === NONE) line.head = token;
    else this.next[line.tail] = token;
    line.tail = token;
  }

  /** The line must not be empty. */
  shift(line: Line): number {
    const token = line.head;
    line.head = token === line.tail ? NONE : this.next[token]!;
    return token;
  }

  /** Joins two skew heaps that are ordered by `finish`, and returns the root. */
  merge(first: number, second: number): number {
    const { finish, next: left, other: right } = this;
    let root = NONE;
    let parent = NONE;
    for (let a = first, b = second; a !== NONE || b !== NONE; ) {
      const takesA = b === NONE || (a !== NONE && finish[a]! <= finish[b]!);
      const least = takesA ? a : b;
      if (parent === NONE) root = least;
      else left[parent] = least;
      if (a === NONE || b === NONE) break;
      b = takesA ? b : a;
      a = right[least]!;
      right[least] = left[least]!;
      parent = least;
    }
    return root;
  }

  #grow(): void {
    this.born = doubledFloats(this.born);
    this.entered = doubledFloats(this.entered);
    this.work = doubledFloats(this.work);
    this.finish = doubledFloats(this.finish);
    this.slot = doubledInts(this.slot);
    this.next = doubledInts(this.next);
    this.other = doubledInts(this.other);
  }
}
