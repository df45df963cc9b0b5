// What a Pi's firmware says of its power and its heat.

import type { Host } from "./host.ts";
import { type Readings, type Throttle, throttleOf } from "./report.ts";

/**
 * Seconds between glances. Every 2 s the kernel asks the firmware what has happened since it last asked, and its files
 * show only that answer. In a container, which has no vcgencmd, whatever nobody reads in those 2 s is gone.
 */
export const GLANCE_INTERVAL = 1;

/** The low four bits are the flags now; the same flags for the past start at this bit. */
const PAST = 16;
const PLATFORM = "sys/devices/platform";

function bitsIn(text: string | null, pattern: RegExp): number | null {
  const hex = pattern.exec(text ?? "")?.[1];
  return hex === undefined ? null : Number.parseInt(hex, 16);
}

/** Such as soc/soc:firmware, and on a Pi 5 soc@107c000000/soc@107c000000:firmware. */
function firmwareFiles(host: Host): string[] {
  return host
    .list(PLATFORM)
    .filter((name) => /^(soc|axi|firmware)\b/.test(name))
    .map((bus) => (bus === "firmware" ? `${PLATFORM}/firmware` : `${PLATFORM}/${bus}/${bus}:firmware`))
    .map((device) => `${device}/get_throttled`);
}

function alarmFile(host: Host): string | undefined {
  const monitors = host.list("sys/class/hwmon").map((name) => `sys/class/hwmon/${name}`);
  const monitor = monitors.find((path) => host.read(`${path}/name`)?.trim() === "rpi_volt");
  return monitor && `${monitor}/in0_lcrit_alarm`;
}

function either(known: Throttle | null, seen: Throttle): Throttle {
  return throttleOf((flag) => (known?.[flag] || (seen[flag] ?? known?.[flag])) ?? null);
}

/** Remembers the flags that come and go. */
export class Throttling {
  readonly #host: Host;
  #files: { readonly firmware: readonly string[]; readonly alarm: string | undefined } | null = null;
  #sinceReading: Throttle | null = null;
  #ever: Throttle | null = null;

  constructor(host: Host) {
    this.#host = host;
  }

  /** Reads two small files. The next reading tells what they showed. */
  glance(): void {
    const host = this.#host;
    this.#files ??= { firmware: firmwareFiles(host), alarm: alarmFile(host) };
    for (const file of this.#files.firmware) this.#noteBits(bitsIn(host.read(file), /^([\da-f]+)\s*$/i));
    // Unlike the flag for "now", the alarm also shows a dip between two of the kernel's questions.
    const alarm = this.#files.alarm && host.read(this.#files.alarm)?.trim();
    if (alarm) this.#note(throttleOf((flag) => (flag === "underVoltage" ? alarm !== "0" : null)));
  }

  async read(): Promise<Pick<Readings, "throttle" | "throttleSinceBoot">> {
    this.#noteBits(bitsIn(await this.#host.askFirmware(), /^throttled=0x([\da-f]+)/i));
    // A driver may be loaded later than we start.
    this.#files = null;
    this.glance();
    const throttle = this.#sinceReading;
    this.#sinceReading = null;
    return { throttle, throttleSinceBoot: this.#ever };
  }

  #noteBits(bits: number | null): void {
    if (bits === null) return;
    const flagsFrom = (first: number): Throttle => throttleOf((_, bit) => ((bits >> (first + bit)) & 1) === 1);
    this.#note(flagsFrom(0));
    this.#ever = either(this.#ever, flagsFrom(PAST));
  }

  #note(flags: Throttle): void {
    this.#sinceReading = either(this.#sinceReading, flags);
    this.#ever = either(this.#ever, flags);
  }
}
