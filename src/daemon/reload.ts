import { isDeepStrictEqual } from "node:util";
import type { Config } from "../config/config.ts";
import { isSection } from "../config/defaults.ts";
import { InputError, messageOf } from "../util/errors.ts";
import type { Context } from "./context.ts";

/** What the daemon reads afresh each time. Every other key is built into something at the start. */
const RELOADABLE = /^(targets|defaults|capacity|journal|notify|log\.level|api\.(token|hosts))(\.|$)/;

/** Such as `interval` and `api.listen`. */
function changedKeys(before: unknown, after: unknown, path: readonly string[] = []): string[] {
  if (isDeepStrictEqual(before, after)) return [];
  if (path.length === 2 || !isSection(before) || !isSection(after)) return [path.join(".")];
  return Object.keys({ ...before, ...after }).flatMap((key) => changedKeys(before[key], after[key], [...path, key]));
}

/** Returns the targets that are new or changed. */
function adopt(context: Context, config: Config): string[] {
  const { targets, faults, log } = context;
  const changed = config.targets.filter((target) => !isDeepStrictEqual(target, targets.get(target.name)));
  for (const { name } of context.config.targets) {
    if (config.targets.some((target) => target.name === name)) continue;
    targets.delete(name);
    faults.forget(name);
    log.info({ target: name }, `${name} is no longer in the config; its replicas stay as they are`);
  }
  for (const target of changed) targets.set(target.name, target);
  context.config = config;
  return changed.map(({ name }) => name);
}

/** Takes in all of the config that `load` returns, or none of it. False if it was refused. */
export function reload(context: Context, load: () => Config, onTarget: (name: string) => void): boolean {
  const { faults, journal, log } = context;
  let config: Config;
  let changed: string[];
  try {
    config = load();
    changed = changedKeys(context.config, config);
    const fixed = changed.filter((key) => !RELOADABLE.test(key));
    if (fixed.length > 0)
      throw new InputError(`a change of ${fixed.join(", ")} needs a restart; restart the daemon, or undo that change`);
  } catch (error) {
    const message = `the reload was refused, and the last good config stays: ${messageOf(error)}`;
    // A fault that lasts is logged once, but whoever sends a signal is owed an answer each time.
    if (faults.current().includes(message)) log.warn(message);
    faults.set("reloading", message);
    // The cause may quote the config, and with it a secret that was put there by mistake.
    journal.note({ event: "reload-refused", text: "a new config was refused; the log says why" });
    return false;
  }
  faults.set("reloading");
  log.info({ changed }, `reloaded the config: ${changed.join(", ") || "nothing"} changed`);
  if (changed.includes("log.level")) log.level = config.log.level;
  const targets = adopt(context, config);
  journal.note({ event: "reload", text: `the config was reloaded; changed: ${changed.join(", ") || "nothing"}` });
  targets.forEach(onTarget);
  return true;
}
