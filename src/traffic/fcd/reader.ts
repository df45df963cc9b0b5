// Reads SUMO's floating-car output.
import { stat } from "node:fs/promises";
import { SaxesParser } from "saxes";
import { Malformed } from "../../adapters/mqtt/messages.ts";
import { piecesOf } from "../../traces/open-text.ts";
import { causeOf, codeOf, InputError } from "../../util/errors.ts";
import { quote } from "../../util/format.ts";
import { MAX_POSITION, MAX_SPEED, MAX_VEHICLES } from "../messages.ts";

/** Small, so that parsing one never keeps replies waiting for long. */
const PIECE_BYTES = 16 * 1024;

/** A file's text, with the share of it that has been read, which is null for a pipe. */
async function* xmlOf(file: string): AsyncGenerator<{ text: string; share: number | null }> {
  const { size } = await stat(file);
  // The parser names the line at which a cut-off archive ends.
  for await (const { text, bytesRead } of piecesOf(file, { pieceBytes: PIECE_BYTES, mayBeCut: true }))
    yield { text, share: size > 0 ? Math.min(1, bytesRead / size) : null };
}

/** False also for a pipe, which a look would use up, and for a file that cannot be read. */
export async function looksLikeXml(file: string): Promise<boolean> {
  try {
    if (!(await stat(file)).isFile()) return false;
    for await (const { text } of xmlOf(file)) return /^\s*<(\?xml|!--|fcd-export)/.test(text);
    return false;
  } catch {
    return false;
  }
}

export type Attributes = Readonly<Record<string, string | undefined>>;

/** `--fcd-output.attributes` can leave out everything but the id. */
export interface VehicleRecord {
  readonly id: string;
  /** Metres along the lane, or else metres driven. */
  readonly position: number | null;
  readonly speed: number | null;
  readonly point: Point | null;
}

export interface Point {
  readonly x: number;
  readonly y: number;
}

/** Three centuries, which leaves room for times since 1970. */
const MAX_SECONDS = 1e10;

/** `Number` alone would take a blank for 0 and 0x10 for 16. */
function decimalOf(text: string): number {
  return /^[-+]?[\d.]+(e[-+]?\d+)?$/i.test(text.trim()) ? Number(text) : Number.NaN;
}

function numberOf(attributes: Attributes, name: string, limit = Number.MAX_VALUE): number | null {
  const text = attributes[name];
  if (text === undefined || text.trim() === "") return null;
  const value = decimalOf(text);
  if (Math.abs(value) <= limit) return value;
  const expected = Number.isFinite(value) ? `at most ${limit}` : "a number such as 12.5";
  throw new Malformed(`${name} is ${quote(text)}; expected ${expected}`);
}

/** Seconds, or `[DAYS:]HH:MM:SS` as `--human-readable-time` writes them. */
function timeOf({ time = "" }: Attributes): number {
  const clock = /^(?:(\d+):)?(\d+):(\d\d):(\d\d(?:\.\d+)?)$/.exec(time);
  const [days = 0, hours = 0, minutes = 0, seconds = 0] = clock?.slice(1).map((part) => Number(part ?? 0)) ?? [];
  const total = clock ? ((days * 24 + hours) * 60 + minutes) * 60 + seconds : decimalOf(time);
  if (Math.abs(total) <= MAX_SECONDS) return total;
  throw new Malformed(`the timestep's time is ${quote(time)}; expected seconds or HH:MM:SS`);
}

function recordOf(attributes: Attributes): VehicleRecord {
  const { id } = attributes;
  if (!id) throw new Malformed("a vehicle has no id");
  const along = (name: string): number | null => numberOf(attributes, name, MAX_POSITION);
  const position = along("pos") ?? along("odometer") ?? along("distance");
  const speed = numberOf(attributes, "speed", MAX_SPEED);
  const [x, y] = [numberOf(attributes, "x"), numberOf(attributes, "y")];
  const point = x === null || y === null ? null : { x, y };
  if (position === null && speed === null && point === null) {
    throw new Malformed(`the vehicle ${quote(id)} has no pos, speed, or x and y; add them to --fcd-output.attributes`);
  }
  return { id, position, speed, point };
}

/** For a file without SUMO's header. SUMO writes degrees to six places and metres to two. */
function looksLikeDegrees({ x = "", y = "" }: Attributes): boolean {
  return [x, y].every((text) => /\.\d{5}/.test(text)) && Math.abs(Number(x)) <= 180 && Math.abs(Number(y)) <= 90;
}

export interface Timestep {
  readonly time: number;
  /** Null for the last. */
  readonly nextTime: number | null;
  readonly records: readonly VehicleRecord[];
}

/** SUMO nests three deep, and its longest stretch without a tag is a header of a few thousand characters. */
const MAX_DEPTH = 64;
const MAX_TAG_LENGTH = 2 ** 20;

/** Streams SUMO's floating-car XML. The public fields describe what has been read so far. */
export class FcdReader {
  readonly file: string;
  /** Of the file's bytes. Null for a pipe. */
  share: number | null = null;
  /** Records of persons and containers, which send nothing. */
  skipped = 0;
  /** Whether x and y are longitude and latitude. */
  degrees: boolean | null = null;

  readonly #parser = new SaxesParser();
  readonly #complete: Timestep[] = [];
  #open: { readonly time: number; readonly records: VehicleRecord[] } | null = null;
  #rootSeen = false;
  #depth = 0;
  /** Characters since the last tag, all of which the parser may be holding. */
  #sinceTag = 0;

  constructor(file: string) {
    this.file = file;
    this.#parser.on("opentag", ({ name, attributes }) => this.#element(name, attributes));
    this.#parser.on("closetag", () => this.#depth--);
    this.#parser.on("comment", (text) => {
      // SUMO begins its output with the options of the run.
      if (/<\w*configuration/i.test(text)) this.degrees ??= /<fcd-output\.geo value="true"/.test(text);
    });
    this.#parser.on("error", ({ message }) => {
      throw new Malformed(`this is not well-formed XML: ${message.replace(/^\d+:\d+: |\.$/g, "")}`);
    });
  }

  /** A fault is thrown only after every whole record before it has been given. */
  async *timesteps(): AsyncGenerator<Timestep> {
    let fault: InputError | null = null;
    try {
      for await (const { text, share } of xmlOf(this.file)) {
        this.#sinceTag += text.length;
        this.#parser.write(text);
        if (this.#sinceTag > MAX_TAG_LENGTH) {
          throw new Malformed(`a tag, comment or text is longer than ${MAX_TAG_LENGTH} characters, which is the limit`);
        }
        this.share = share;
        yield* this.#complete.splice(0);
      }
      this.#finish();
    } catch (error) {
      fault = this.#explain(error);
    }
    yield* this.#complete.splice(0);
    if (this.#open) yield { ...this.#open, nextTime: null };
    if (fault) throw fault;
  }

  #element(name: string, attributes: Attributes): void {
    if (!this.#rootSeen && name !== "fcd-export") {
      throw new Malformed(
        `the root element is ${quote(name)}, not "fcd-export"; write the file with sumo --fcd-output`,
      );
    }
    if (++this.#depth > MAX_DEPTH) throw new Malformed(`nested more than ${MAX_DEPTH} deep, which is the limit`);
    this.#rootSeen = true;
    this.#sinceTag = 0;
    if (name === "timestep") this.#timestep(timeOf(attributes));
    else if (name === "vehicle") this.#vehicle(attributes);
    else if (name === "person" || name === "container") this.skipped++;
  }

  #timestep(time: number): void {
    const open = this.#open;
    if (open?.time === time) return;
    if (open && time < open.time) {
      throw new Malformed(`time runs backward, from ${open.time} to ${time}; the timesteps must be in order`);
    }
    if (open) this.#complete.push({ ...open, nextTime: time });
    this.#open = { time, records: [] };
  }

  #vehicle(attributes: Attributes): void {
    if (!this.#open) throw new Malformed("a vehicle comes before the first timestep");
    if (this.#open.records.length === MAX_VEHICLES) {
      throw new Malformed(`a timestep has more than ${MAX_VEHICLES} vehicles, which is the limit`);
    }
    this.#open.records.push(recordOf(attributes));
    this.degrees ??= looksLikeDegrees(attributes);
  }

  #finish(): void {
    const { line } = this.#parser;
    if (!this.#rootSeen) throw new Malformed("the file has no <fcd-export>; write it with sumo --fcd-output");
    try {
      this.#parser.close();
    } catch {
      throw new InputError(
        `${this.file}, line ${line}: the file is cut off before </fcd-export>; let sumo finish, or copy it again`,
      );
    }
  }

  #explain(error: unknown): InputError {
    const place = `${this.file}, line ${this.#parser.line}`;
    if (error instanceof InputError) return error;
    if (error instanceof Malformed) return new InputError(`${place}: ${error.message}`);
    if (codeOf(error)?.startsWith("Z_")) return new InputError(`${place}: the gzip data is damaged; copy it again`);
    if (codeOf(error)) return new InputError(`${this.file}: cannot read the file: ${causeOf(error)}`);
    throw error;
  }
}
