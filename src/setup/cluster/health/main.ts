// stack-health.js SECRETS TRIES INTERVAL [SERVICE]: waits until the cluster is healthy, or prints what is wrong.
// deploy.sh runs it on the manager, in a container on the host's network, so it reaches the gateway as a user does.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { Engine } from "../../../adapters/platforms/swarm/engine.ts";
import { readSecret } from "../../../util/secret.ts";
import { areExternal, findFaults, type Site, waitForHealth } from "./check.ts";

/** deploy.sh does not roll back on this exit status. */
const NOT_THE_STACK = 3;

const [secrets = "", tries, interval, only] = process.argv.slice(2);
const [user, password] = [{ file: join(secrets, "basic-auth-user") }, { file: join(secrets, "basic-auth-password") }];
const site: Site = {
  engine: new Engine({ socket: "/var/run/docker.sock" }),
  gatewayUrl: "http://127.0.0.1:8080",
  login: existsSync(password.file) ? { user: existsSync(user.file) ? readSecret(user) : "admin", password } : null,
};

const faults = await waitForHealth(() => findFaults(site, only), Number(tries), Number(interval));
for (const { subject, cause } of faults) process.stdout.write(`${subject}: ${cause}\n`);
if (faults.length > 0) process.exitCode = areExternal(faults) ? NOT_THE_STACK : 1;
