// No scaling: the baseline that every other policy has to beat.
import { countOf } from "../../../util/format.ts";
import type { Policy } from "../policy.ts";
import { asPeer, type PeerTypes } from "./peer.ts";

export const fixed: Policy<PeerTypes<object, unknown, { readonly kind: "fixed"; readonly replicas: number }>> = {
  name: "fixed",
  summary: "no scaling",
  ...asPeer((_, { target }) => ({ kind: "fixed", replicas: target.replicas.min })),
  reason: ({ replicas }) => `fixed at ${countOf(replicas, "replica")}`,
};
