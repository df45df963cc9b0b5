// OpenFaaS passes settings as lower-case environment variables. An empty one counts as not set.
import { addressOf, type Broker } from "../../src/adapters/mqtt/broker.ts";
import type { SignalPlan } from "../../src/traffic/advice.ts";
import { InputError } from "../../src/util/errors.ts";
import { quote } from "../../src/util/format.ts";
import { DURATION_HINT, parseDuration } from "../../src/util/time.ts";

export function textSetting(name: string): string | undefined {
  return process.env[name] || undefined;
}

export function requiredSetting(name: string, example: string): string {
  const text = textSetting(name);
  if (text === undefined) throw new InputError(`the environment variable ${name} is not set; set it like ${example}`);
  return text;
}

function setting<T>(name: string, fallback: T, expected: string, parse: (text: string) => T | null): T {
  const text = textSetting(name);
  if (text === undefined) return fallback;
  const value = parse(text);
  if (value === null) throw new InputError(`the environment variable ${name} is ${quote(text)}; expected ${expected}`);
  return value;
}

export function wholeSetting(name: string, fallback: number, min: number, max: number): number {
  return setting(name, fallback, `a whole number from ${min} to ${max}`, (text) =>
    /^\d+$/.test(text) && Number(text) >= min && Number(text) <= max ? Number(text) : null,
  );
}

export function durationSetting(name: string, fallback: number, max: number): number {
  return setting(name, fallback, `${DURATION_HINT}, of at most ${max} s`, (text) => {
    const seconds = parseDuration(text);
    return seconds !== null && seconds <= max ? seconds : null;
  });
}

/** The first choice is the default. */
export function choiceSetting<const T extends string>(name: string, choices: readonly [T, ...T[]]): T {
  return setting(name, choices[0], choices.join(" or "), (text) => choices.find((choice) => choice === text) ?? null);
}

export function brokerSetting(): Broker {
  const url = requiredSetting("mqtt_url", "mqtt://mosquitto:1883");
  addressOf(url, "the environment variable mqtt_url");
  const user = textSetting("mqtt_user");
  const file = textSetting("mqtt_password_file");
  const password = file ? { file } : textSetting("mqtt_password") ? { env: "mqtt_password" } : undefined;
  if (password && !user) throw new InputError("a password for the broker is set but no user; set mqtt_user");
  return { url, user, password };
}

export function signalPlanSetting(): SignalPlan {
  const cycle = durationSetting("signal_cycle", 60, 3600);
  const green = durationSetting("signal_green", cycle / 2, 3600);
  if (!(green > 0 && green < cycle)) {
    throw new InputError(`signal_green (${green} s) must be above zero and shorter than signal_cycle (${cycle} s)`);
  }
  const spacing = wholeSetting("signal_spacing", 400, 1, 100_000);
  return { spacing, cycle, green, speedLimit: wholeSetting("speed_limit_kmh", 50, 1, 300) / 3.6 };
}
