import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { execa } from "execa";
import { Failure } from "../support/errors.ts";
import { quote } from "../support/format.ts";
import { freePort } from "../support/free-port.ts";
import { findProgram } from "../support/programs.ts";
import { aborted, withDeadline } from "../support/signals.ts";
import type { RunningBroker } from "./broker.ts";

export interface MosquittoOptions {
  /** By default a free one. */
  readonly port?: number;
  /** The lines of mosquitto.conf that say who may connect. By default anyone on this machine. */
  readonly access?: readonly string[];
}

const START_SECONDS = 15;

/** Runs the installed Mosquitto on loopback. */
export async function startMosquitto(options: MosquittoOptions = {}): Promise<RunningBroker> {
  const program = findProgram("mosquitto");
  if (!program) throw new Failure("mosquitto is not installed; install it, or use the embedded broker");
  const { port = await freePort(), access = ["allow_anonymous true"] } = options;
  const directory = await mkdtemp(join(tmpdir(), "fuzzyscale-mosquitto-"));
  const config = join(directory, "mosquitto.conf");
  await writeFile(config, [`listener ${port} 127.0.0.1`, "set_tcp_nodelay true", ...access, ""].join("\n"));

  const child = execa(program, ["-c", config], { stdin: "ignore", stdout: "ignore", buffer: false, reject: false });
  let output = "";
  const running = new Promise<boolean>((resolve) => {
    child.stderr.on("data", (text) => {
      output = (output + text).slice(-2000);
      if (/mosquitto version \S+ running/.test(output)) resolve(true);
    });
  });
  const close = async (): Promise<void> => {
    child.kill();
    await child;
  };
  const outcome = await withDeadline(START_SECONDS, undefined, (late) => Promise.race([running, child, aborted(late)]));
  await rm(directory, { recursive: true, force: true });
  if (outcome !== true) {
    await close();
    throw new Failure(`mosquitto did not start: ${quote(/Error.*/.exec(output)?.[0] ?? output, 300)}`);
  }
  return { url: `mqtt://127.0.0.1:${port}`, close };
}
