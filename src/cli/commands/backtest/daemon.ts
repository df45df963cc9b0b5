// Asks a running daemon what it has learned, which a dry run keeps only in its memory.
import * as z from "zod";
import { type DaemonStatus, daemonStatus } from "../../../analysis/backtest/learned.ts";
import type { Trace } from "../../../traces/trace.ts";
import type { Address } from "../../../util/address.ts";
import { withDeadline } from "../../../util/async.ts";
import { Failure } from "../../../util/errors.ts";
import { shownUrl } from "../../../util/url.ts";
import { targetPath, urlOf, withDaemon } from "../../daemon-client.ts";

/** Seconds for a daemon that nobody asked for, and that may not be running. */
const PATIENCE = 3;

const recentLoad = z.object({ step: z.number().positive(), times: z.array(z.number()), rates: z.array(z.number()) });

async function recentLoadAt(url: string, target: string): Promise<Trace | null> {
  const path = targetPath(target, "load");
  const reply = await withDaemon({ url }, (ask) => ask<{ rates: unknown }>({ path, expected: "rates" }));
  const { data } = recentLoad.safeParse(reply);
  return data ? { step: data.step, times: Float64Array.from(data.times), rates: Float64Array.from(data.rates) } : null;
}

async function statusAt(url: string, signal?: AbortSignal): Promise<DaemonStatus> {
  const reply = await withDaemon({ url }, (ask) => ask<DaemonStatus>({ path: "/status", expected: "targets", signal }));
  const { data } = daemonStatus.safeParse(reply);
  if (data) return { ...data, recentLoad: (target) => recentLoadAt(url, target) };
  throw new Failure(`the daemon at ${shownUrl(url)} is of another release; upgrade it, or leave out --url`);
}

/** A daemon at `url` must answer. One at the config's address need not, since its state directory may do. */
export async function statusOf(url: string | undefined, listen: Address | undefined): Promise<DaemonStatus | null> {
  if (url !== undefined) return statusAt(url);
  if (!listen?.port) return null;
  return withDeadline(PATIENCE, undefined, (signal) => statusAt(urlOf(listen, "the config"), signal)).catch(
    (error: unknown) => (error instanceof Failure ? null : Promise.reject(error)),
  );
}
