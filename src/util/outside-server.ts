import { Failure } from "./errors.ts";
import { quote } from "./format.ts";
import { findProgram } from "./programs.ts";
import { pause, withDeadline } from "./signals.ts";
import { type Exit, startTethered } from "./tethered.ts";

const START_SECONDS = 60;
const STOP_SECONDS = 5;

/** Runs an installed program until it serves, and returns the way to stop it. It cannot outlive this process. */
export async function startOutsideServer(
  name: string,
  args: readonly string[],
  isReady: (stderr: string, signal: AbortSignal) => boolean | Promise<boolean>,
): Promise<() => Promise<void>> {
  const program = findProgram(name);
  if (!program) throw new Failure(`${name} is not installed; install it (apt install ${name}) or put it on PATH`);
  const server = startTethered({ argv: [program, ...args], environment: {} });
  let running = true;
  const exited = server.exited.finally(() => {
    running = false;
  });
  const stop = (): Promise<Exit> => {
    server.kill("SIGTERM");
    const timer = setTimeout(() => server.kill("SIGKILL"), STOP_SECONDS * 1000);
    return exited.finally(() => clearTimeout(timer));
  };
  const ready = await withDeadline(START_SECONDS, undefined, async (signal) => {
    while (running && !signal.aborted) {
      if (await isReady(server.stderr(), signal)) return true;
      await pause(0.05, signal);
    }
    return false;
  });
  if (ready) return async () => void (await stop());
  const outcome = running ? `was not ready after ${START_SECONDS} s` : "did not start";
  const lines = (await stop()).stderr.split("\n");
  const lastWords = lines.findLast((line) => /error|panic/i.test(line)) ?? lines.at(-1);
  throw new Failure(`${program} ${outcome}${lastWords ? `: ${quote(lastWords, 400)}` : ""}`);
}
