import type { GroupMember, ReplicaRange } from "../settings.ts";

export interface GroupProposal {
  readonly kind: "group";
  readonly replicas: number;
  readonly leader: string;
  readonly globalScale: number;
  readonly inverse: boolean;
}

/** Default scale × global scale; an inverse member gets what the global scale leaves of the leader's range. */
export function proposeForGroup({ group }: GroupMember, leaderRange: ReplicaRange, globalScale: number): GroupProposal {
  const { leader, defaultScale, inverse } = group;
  const share = inverse ? leaderRange.max - globalScale : globalScale;
  return { kind: "group", replicas: Math.round(defaultScale * share), leader, globalScale, inverse };
}
