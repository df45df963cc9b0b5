// The attributes of SUMO's floating-car output.
import { Malformed } from "../../adapters/mqtt/messages.ts";
import { quote } from "../../util/format.ts";
import { MAX_POSITION, MAX_SPEED } from "../messages.ts";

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
const MOST_SECONDS = 1e10;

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
export function timeOf({ time = "" }: Attributes): number {
  const clock = /^(?:(\d+):)?(\d+):(\d\d):(\d\d(?:\.\d+)?)$/.exec(time);
  const [days = 0, hours = 0, minutes = 0, seconds = 0] = clock?.slice(1).map((part) => Number(part ?? 0)) ?? [];
  const total = clock ? ((days * 24 + hours) * 60 + minutes) * 60 + seconds : decimalOf(time);
  if (Math.abs(total) <= MOST_SECONDS) return total;
  throw new Malformed(`the timestep's time is ${quote(time)}; expected seconds or HH:MM:SS`);
}

export function recordOf(attributes: Attributes): VehicleRecord {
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
export function looksLikeDegrees({ x = "", y = "" }: Attributes): boolean {
  return [x, y].every((text) => /\.\d{5}/.test(text)) && Math.abs(Number(x)) <= 180 && Math.abs(Number(y)) <= 90;
}
