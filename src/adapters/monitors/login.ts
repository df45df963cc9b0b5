import { Failure } from "../../util/errors.ts";
import type { Endpoint } from "../../util/http-client.ts";

/** Throws if the status says that the login was refused. The reply's body stays out: a proxy may echo the secret. */
export function checkLogin(service: string, { url, password, token }: Endpoint, status: number): void {
  if (status !== 401 && status !== 403) return;
  const fix = token
    ? "check monitor.token"
    : password
      ? "check monitor.user and monitor.password"
      : "set monitor.user and monitor.password, or monitor.token, which go to the host of monitor.url only";
  throw new Failure(`${service} at ${url} refused the login (HTTP ${status}); ${fix}`);
}
