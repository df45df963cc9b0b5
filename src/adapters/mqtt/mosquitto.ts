import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { freePort } from "../../util/address.ts";
import { startServerProcess } from "../../util/processes.ts";
import type { RunningBroker } from "./broker.ts";

export interface MosquittoOptions {
  /** By default a free one. */
  readonly port?: number;
  /** The lines of mosquitto.conf that say who may connect. By default anyone on this machine. */
  readonly access?: readonly string[];
}

/** Runs the installed Mosquitto on loopback. */
export async function startMosquitto(options: MosquittoOptions = {}): Promise<RunningBroker> {
  const { port = await freePort(), access = ["allow_anonymous true"] } = options;
  const directory = await mkdtemp(join(tmpdir(), "fuzzyscale-mosquitto-"));
  try {
    const config = join(directory, "mosquitto.conf");
    await writeFile(config, [`listener ${port} 127.0.0.1`, "set_tcp_nodelay true", ...access, ""].join("\n"));
    const close = await startServerProcess("mosquitto", ["-c", config], (stderr) => /version \S+ running/.test(stderr));
    return { url: `mqtt://127.0.0.1:${port}`, close };
  } finally {
    await rm(directory, { recursive: true, force: true });
  }
}
