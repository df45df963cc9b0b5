import { Failure } from "../../util/errors.ts";
import type { Monitor } from "./monitor.ts";

/** Lets a dry run try the platform before there are metrics to read. */
export const NO_MONITOR: Monitor = {
  read: () => Promise.reject(new Failure("the config has no `monitor`, so the load is unknown; add one, and restart")),
  calibrate: async () => null,
  history: async () => null,
  close: async () => {},
};
