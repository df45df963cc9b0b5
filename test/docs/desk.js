// A reader's folder, and the only way in which a command of the manual is started.
import { cpSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { KEY } from "../setup/cluster/support.js";
import { PASSWORD } from "../setup/doctor/support.js";
import { fuzzyscale } from "../support/cli.js";
import { scratch } from "../support/files.js";

const CONFINE = new URL("confine.mjs", import.meta.url);
const LIKE_AN_ADDRESS = /:\/\/|(^|=)[/~]|\.\.\/|\d+(\.\d+){3}|\.local\b|localhost|^[a-z][\w.-]*:\d+$/i;
const FCD = '<fcd-export><timestep time="0"><vehicle id="a" pos="5" speed="2"/></timestep></fcd-export>';

/** Requests in each minute, about one a second. */
export const countIn = (minute) => 40 + ((minute * 7) % 41);

export function traceOf(minutes) {
  const row = (_, minute) => `${new Date(Date.UTC(2026, 2, 2, 7, minute)).toISOString()},${countIn(minute)}\n`;
  return `timestamp,count\n${Array.from({ length: minutes }, row).join("")}`;
}

/** The arguments that name a host, a socket or a path elsewhere. `own` holds HOST:PORT and the paths of sockets. */
export function strangers(args, own) {
  const isOwn = (arg) => own.includes(arg) || (URL.canParse(arg) && own.includes(new URL(arg).host));
  return args.filter((arg) => LIKE_AN_ADDRESS.test(arg) && !isOwn(arg));
}

/** It holds what the manual takes for granted. Its commands find no other program, such as `ssh` or `docker`. */
export function openDesk(own = []) {
  const folder = scratch({
    "requests.csv": traceOf(10),
    "city.xml.gz": gzipSync(FCD),
    ".ssh/id_ed25519.pub": KEY,
    ...Object.fromEntries(["password", "fleet-password", "api-token"].map((name) => [name, PASSWORD])),
  });
  cpSync("examples", join(folder, "examples"), { recursive: true });
  return {
    folder,
    write: (name, text) => writeFileSync(join(folder, name), text),
    /** `written` are addresses that the command only copies into a file. */
    start(args, { input = "", written = [] } = {}) {
      const refused = strangers(args, [...own, ...written]);
      if (refused.length > 0) throw new Error(`not run, because no rule replaces ${refused.join(", ")}`);
      const env = {
        HOME: folder,
        PATH: folder,
        NODE_OPTIONS: `--import=${CONFINE}`,
        OWN_ADDRESSES: JSON.stringify(own),
      };
      return fuzzyscale(args, { cwd: folder, env, extendEnv: false, input, all: true });
    },
  };
}
