import { named } from "../../monitors/sample.ts";
import { parseExposition } from "../../monitors/scrape/exposition.ts";
import { Failure } from "../../support/errors.ts";
import { exchange } from "../../support/http-client.ts";
import { look, type Seen } from "../seen.ts";

export interface DaemonFacts {
  readonly healthy: boolean;
  /** The writes since it started that were read back as some other count. */
  readonly overridden: readonly { readonly target: string; readonly writes: number }[];
}

const STEPS = "fuzzyscale_steps_total";
const WRITES = "fuzzyscale_scalings_total";

async function readDaemon(url: string, signal: AbortSignal): Promise<DaemonFacts> {
  const { status, text } = await exchange("the daemon", { url }, { path: "/metrics", signal });
  if (status !== 200 || !text.includes(STEPS)) {
    throw new Failure(`${url} does not answer like the daemon; give --daemon the address of its api.listen`);
  }
  const health = await exchange("the daemon", { url }, { path: "/healthz", signal });
  const overridden = named(parseExposition(text, new Set([WRITES]), url), WRITES)
    .filter(({ labels, value }) => labels.result === "overridden" && value > 0)
    .map(({ labels, value }) => ({ target: labels.target ?? "", writes: value }));
  return { healthy: health.status === 200, overridden };
}

export async function gatherDaemon(url: string | undefined, wait: number): Promise<Seen<DaemonFacts>> {
  return url === undefined ? { needs: "--daemon" } : look("the daemon", wait, (signal) => readDaemon(url, signal));
}
