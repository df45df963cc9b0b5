// The operator's pauses and pins, whose time also passes while no daemon runs.
import { existsSync, readFileSync } from "node:fs";
import { copyFile } from "node:fs/promises";
import { uptime } from "node:os";
import { basename, dirname, join } from "node:path";
import * as z from "zod";
import type { TargetObservation } from "../../core/observation.ts";
import { createMutex } from "../../util/async.ts";
import { causeOf, Failure } from "../../util/errors.ts";
import { countOf, formatDuration } from "../../util/format.ts";
import type { Logger } from "../../util/log.ts";
import { SYSTEM_CLOCK } from "../../util/time.ts";
import { readStored, saveStored } from "./stored.ts";

const momentSchema = z.object({ wall: z.number(), boot: z.string().nullable(), uptime: z.number() });
export type Moment = z.infer<typeof momentSchema>;

/** Only Linux has one. */
function bootId(): string | null {
  try {
    return readFileSync("/proc/sys/kernel/random/boot_id", "utf8").trim();
  } catch {
    return null;
  }
}

export function presentMoment(): Moment {
  return { wall: SYSTEM_CLOCK.wall(), boot: bootId(), uptime: uptime() };
}

/** Within one boot the kernel's uptime tells, whatever the wall clock did. Across a reboot there is only the date. */
function secondsBetween(from: Moment, to: Moment): number {
  const isSameBoot = from.boot !== null && from.boot === to.boot;
  return Math.max(0, isSameBoot ? to.uptime - from.uptime : to.wall - from.wall);
}

/** Those left. Null lasts until `resume`. */
const seconds = z.number().nullable();
const overrideSchema = z.union([
  z.object({ kind: z.literal("pause"), seconds }),
  z.object({ kind: z.literal("pin"), replicas: z.int().min(0), seconds }),
]);
export type Override = Readonly<z.infer<typeof overrideSchema>>;

/** That the file was found damaged. Any target may have had a pause or a pin in it. */
const lossSchema = z.object({
  /** The name of the damaged file, or of its copy. The operator deletes it to say that all is seen to. */
  file: z.string(),
  /** The targets that have been paused, pinned or resumed since. */
  settled: z.array(z.string()),
});

const FORMAT = {
  name: "pauses and pins",
  version: 1,
  schema: z.object({ at: momentSchema, targets: z.record(z.string(), overrideSchema), loss: lossSchema.optional() }),
};

/** Seconds by which the wall clock may jump before the saved date is put right. */
const MAX_DRIFT = 60;

export function describeOverride(name: string, override: Override, verb: "is" | "was" = "is"): string {
  const state = override.kind === "pin" ? `pinned at ${countOf(override.replicas, "replica")}` : "paused";
  const untilResumed = verb === "is" ? "until it is resumed" : "until resumed";
  return `${name} ${verb} ${state} ${override.seconds === null ? untilResumed : `for ${formatDuration(override.seconds)}`}`;
}

export interface OverrideClock {
  monotonic(): number;
  moment(): Moment;
}

export class Overrides {
  readonly #path: string;
  readonly #clock: OverrideClock;
  readonly #active = new Map<string, { readonly override: Override; readonly since: number }>();
  readonly #inTurn = createMutex();
  #isChanged = false;
  #savedAt: Moment | null = null;
  #loss: z.infer<typeof lossSchema> | undefined;

  constructor(stateDirectory: string, clock: OverrideClock) {
    this.#path = join(stateDirectory, "overrides.json");
    this.#clock = clock;
  }

  /** A damaged file stays until `save` has recorded the loss, so that no restart forgets it. */
  async load(log: Logger): Promise<void> {
    const stored = await readStored(this.#path, FORMAT);
    if (!stored) return;
    if (stored === "damaged") {
      this.#loss = { file: basename(this.#path), settled: [] };
      this.#isChanged = true;
      return;
    }
    this.#loss = stored.loss;
    this.#savedAt = stored.at;
    const since = this.#clock.monotonic() - secondsBetween(stored.at, this.#clock.moment());
    for (const [name, override] of Object.entries(stored.targets)) this.#active.set(name, { override, since });
    for (const [name, override] of Object.entries(this.all()))
      if (override.seconds !== 0) log.info({ target: name }, describeOverride(name, override));
  }

  /** Replaces whatever the target had. */
  set(name: string, override: Override): void {
    this.#active.set(name, { override, since: this.#clock.monotonic() });
    this.#isChanged = true;
  }

  /** False if it had none. */
  delete(name: string): boolean {
    const had = this.#active.delete(name);
    this.#isChanged ||= had;
    return had;
  }

  get(name: string): Override | null {
    const entry = this.#active.get(name);
    if (!entry) return null;
    const { override, since } = entry;
    const age = this.#clock.monotonic() - since;
    return { ...override, seconds: override.seconds === null ? null : Math.max(0, override.seconds - age) };
  }

  all(): Record<string, Override> {
    return Object.fromEntries([...this.#active.keys()].map((name) => [name, this.get(name) as Override]));
  }

  /** What the step is to be told. */
  observe(name: string): Pick<TargetObservation, "paused" | "pinned" | "overrideLost"> {
    const override = this.#active.get(name)?.override;
    if (!override) return this.#loss && !this.#loss.settled.includes(name) ? { overrideLost: true } : {};
    return override.kind === "pin" ? { pinned: override.replicas } : { paused: true };
  }

  /** Notes that the operator has said what a target is to do. A loss is over once that holds for all `targets`. */
  settle(name: string, targets: readonly string[]): void {
    if (!this.#loss) return;
    const settled = [...new Set([...this.#loss.settled, name])];
    this.#loss = targets.every((one) => settled.includes(one)) ? undefined : { ...this.#loss, settled };
    this.#isChanged = true;
  }

  /** The fault, while a damaged file has not been seen to. */
  checkLoss(): string[] {
    if (!this.#loss) return [];
    const file = join(dirname(this.#path), this.#loss.file);
    if (existsSync(file))
      return [
        `${this.#path} was damaged and its pauses and pins are lost; no target is scaled down until you pause, pin or resume it, or delete ${file}`,
      ];
    this.#loss = undefined;
    this.#isChanged = true;
    return [];
  }

  /** Ends those whose time is up, and returns their targets. */
  expire(): string[] {
    return [...this.#active.keys()].filter((name) => this.get(name)?.seconds === 0 && this.delete(name));
  }

  /** Writes only after a change, or when the saved date would mislead the next boot. */
  save(): Promise<void> {
    return this.#inTurn(async () => {
      const at = this.#clock.moment();
      if (!this.#isChanged && !this.#isMisdated(at)) return;
      await this.#copyDamagedFile();
      this.#isChanged = false;
      await saveStored(this.#path, FORMAT, { at, targets: this.all(), loss: this.#loss }).catch((error: unknown) => {
        this.#isChanged = true;
        throw error;
      });
      this.#savedAt = at;
    });
  }

  async #copyDamagedFile(): Promise<void> {
    if (this.#loss?.file !== basename(this.#path)) return;
    const copy = `${this.#path}.damaged-${Date.now()}`;
    await copyFile(this.#path, copy).catch((error: unknown) => {
      throw new Failure(`${this.#path} is damaged and cannot be set aside: ${causeOf(error)}; move it away`);
    });
    this.#loss &&= { ...this.#loss, file: basename(copy) };
  }

  #isMisdated(now: Moment): boolean {
    const saved = this.#savedAt;
    if (!saved || Object.values(this.all()).every((override) => override.seconds === null)) return false;
    return saved.boot !== now.boot || Math.abs(now.wall - saved.wall - (now.uptime - saved.uptime)) > MAX_DRIFT;
  }
}
