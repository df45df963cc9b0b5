import { messageOf } from "../../util/errors.ts";
import { quote } from "../../util/format.ts";
import { exchange, type HttpReply } from "../../util/http-client.ts";

export function replyText({ status, text }: HttpReply): string {
  return text.trim() ? `status ${status}, ${quote(text.trim(), 200)}` : `status ${status}`;
}

/**
 * Why a function does not answer through the gateway, or null if it does. The router does not count this call, and
 * takes a replica for ready by the same rule: a function need not have the route, so any status below 500 will do.
 */
export async function whyNoAnswer(gatewayUrl: string, name: string, signal: AbortSignal): Promise<string | null> {
  try {
    const reply = await exchange("the gateway", { url: gatewayUrl }, { path: `/function/${name}/_/health`, signal });
    return reply.status < 500 ? null : `GET /function/${name}/_/health got ${replyText(reply)}`;
  } catch (error) {
    return signal.aborted ? `GET /function/${name}/_/health got no answer in time` : messageOf(error);
  }
}
