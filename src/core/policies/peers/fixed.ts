import type { PeerMemory, PeerView } from "./peer.ts";
import type { FixedProposal } from "./proposals.ts";

/** No scaling: the baseline that every other policy has to beat. */
export function proposeFixed(_memory: PeerMemory, { target }: PeerView): FixedProposal {
  return { kind: "fixed", replicas: target.replicas.min };
}
