import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { freePort } from "../../../util/address.ts";
import { startServerProcess } from "../../../util/processes.ts";
import { ask, duration } from "./client.ts";

export interface PrometheusOptions {
  /** The metrics pages. */
  readonly scrape: readonly (URL | string)[];
  /** In seconds; a quarter of the window or less. */
  readonly scrapeInterval: number;
  /** By default a temporary directory, removed on closing. */
  readonly dataDirectory?: string;
}

export interface PrometheusServer {
  readonly url: string;
  close(): Promise<void>;
}

/** JSON is YAML too, and needs no thought about quoting. */
function configOf({ scrape, scrapeInterval }: PrometheusOptions): string {
  const jobs = scrape.map((page, index) => {
    const { protocol, host, pathname, searchParams } = new URL(page);
    return {
      job_name: `page-${index + 1}`,
      scheme: protocol.slice(0, -1),
      metrics_path: decodeURI(pathname),
      params: Object.fromEntries([...searchParams.keys()].map((key) => [key, searchParams.getAll(key)])),
      static_configs: [{ targets: [host] }],
    };
  });
  return JSON.stringify({ global: { scrape_interval: duration(scrapeInterval) }, scrape_configs: jobs });
}

/** Whether the server answers and has tried every page, which it first does some five seconds after it starts. */
async function hasScraped(url: string, pages: number, signal: AbortSignal): Promise<boolean> {
  const answer = await ask({ url }, { promql: "up", title: "the readiness check" }, signal).catch(() => null);
  return answer !== null && answer.points.length >= pages;
}

/** Runs the installed Prometheus on a free loopback port. */
export async function startPrometheus(options: PrometheusOptions): Promise<PrometheusServer> {
  const address = `127.0.0.1:${await freePort()}`;
  const url = `http://${address}`;
  const directory = await mkdtemp(join(tmpdir(), "fuzzyscale-prometheus-"));
  const remove = (): Promise<void> => rm(directory, { recursive: true, force: true });
  const args = [
    `--config.file=${join(directory, "prometheus.yml")}`,
    `--web.listen-address=${address}`,
    `--storage.tsdb.path=${options.dataDirectory ?? join(directory, "data")}`,
    // The default of 15 days would delete most of a history that was handed in.
    "--storage.tsdb.retention.time=10y",
    "--log.level=error",
  ];
  try {
    await writeFile(join(directory, "prometheus.yml"), configOf(options));
    const stop = await startServerProcess("prometheus", args, (_, signal) =>
      hasScraped(url, options.scrape.length, signal),
    );
    return { url, close: () => stop().then(remove) };
  } catch (error) {
    await remove();
    throw error;
  }
}
