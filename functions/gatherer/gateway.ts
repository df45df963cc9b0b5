import { once } from "node:events";
import { type IncomingMessage, request as requestHttp } from "node:http";
import { fieldsOf } from "../../src/adapters/mqtt/messages.ts";
import type { Advice, Motion } from "../../src/traffic/advice.ts";
import { parseAdvice } from "../../src/traffic/messages.ts";
import { withDeadline } from "../../src/util/async.ts";
import { causeOf, codeOf, Failure, InputError } from "../../src/util/errors.ts";
import { readJson } from "../../src/util/http-server.ts";
import { shownUrl } from "../../src/util/url.ts";

const DEADLINE_SECONDS = 5;
/** So that a decision function that dies of its load is not asked twice as often. */
const CALLS_PER_RETRY = 10;

async function post(url: URL, motion: Motion, signal: AbortSignal): Promise<Advice> {
  const request = url.protocol === "https:" ? process.getBuiltinModule("node:https").request : requestHttp;
  const call = request(url, { method: "POST", headers: { "content-type": "application/json" }, signal });
  // An error after the reply has begun also ends the reading of its body, and is handled there.
  call.on("error", () => {}).end(JSON.stringify(motion));
  const [response] = (await once(call, "response")) as [IncomingMessage];
  try {
    if (response.statusCode !== 200) throw new Error(`status ${response.statusCode}`);
    return parseAdvice(fieldsOf(await readJson(response), "the reply"));
  } finally {
    if (!response.readableEnded) response.destroy();
  }
}

/** Asks the decision function through the gateway. */
export function gatewayDecision(gatewayUrl: string): (motion: Motion) => Promise<Advice> {
  const address = `${gatewayUrl.replace(/\/+$/, "")}/function/decision`;
  if (!/^https?:\/\/[^@?#]+$/.test(gatewayUrl) || !URL.canParse(address)) {
    throw new InputError("the environment variable gateway_url must look like http://gateway:8080, without a login");
  }
  const url = new URL(address);
  let callsSinceRetry = Infinity;
  return ({ position, speed }) =>
    withDeadline(DEADLINE_SECONDS, undefined, async (signal) => {
      const ask = (): Promise<Advice> => post(url, { position, speed }, signal);
      callsSinceRetry++;
      try {
        return await ask().catch((error) => {
          // The other side may close a kept-alive connection just as we use it. Asking twice does no harm.
          if (codeOf(error) !== "ECONNRESET" || callsSinceRetry < CALLS_PER_RETRY) throw error;
          callsSinceRetry = 0;
          return ask();
        });
      } catch (error) {
        const cause = signal.aborted ? "no answer in time" : causeOf(error);
        throw new Failure(
          `no advice from ${shownUrl(gatewayUrl)}: ${cause}; check gateway_url and that decision is deployed`,
        );
      }
    });
}
