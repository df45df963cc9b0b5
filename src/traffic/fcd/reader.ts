import { SaxesParser } from "saxes";
import { Malformed } from "../../adapters/mqtt/messages.ts";
import { causeOf, codeOf, InputError } from "../../util/errors.ts";
import { quote } from "../../util/format.ts";
import { MAX_VEHICLES } from "../messages.ts";
import { type Attributes, looksLikeDegrees, recordOf, timeOf, type VehicleRecord } from "./records.ts";
import { xmlOf } from "./source.ts";

export interface Timestep {
  readonly time: number;
  /** Null for the last. */
  readonly nextTime: number | null;
  readonly records: readonly VehicleRecord[];
}

/** SUMO nests three deep, and its longest stretch without a tag is a header of a few thousand characters. */
const MOST_DEPTH = 64;
const MOST_TAG_LENGTH = 2 ** 20;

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
        if (this.#sinceTag > MOST_TAG_LENGTH) {
          throw new Malformed(
            `a tag, comment or text is longer than ${MOST_TAG_LENGTH} characters, which is the limit`,
          );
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
    if (++this.#depth > MOST_DEPTH) throw new Malformed(`nested more than ${MOST_DEPTH} deep, which is the limit`);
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
