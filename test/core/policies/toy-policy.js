// A whole policy in one file: a replica for so many requests a second, and never fewer than half the most so far.
import * as z from "zod";

export const toy = {
  name: "toy",
  settings: {
    shape: { toy: z.strictObject({ perReplica: z.number().positive().default(10) }).prefault({}) },
  },
  learned: { key: "toy", schema: z.object({ peak: z.int().min(0) }), initial: () => ({ peak: 0 }) },
  plan({ target, learned, situation }) {
    if (!situation) return "unknown-load";
    const { rate } = situation.traffic;
    const replicas = Math.ceil(rate / target.toy.perReplica);
    learned.peak = Math.max(learned.peak, replicas);
    return {
      proposal: { kind: "toy", replicas, rate },
      guards: [{ code: "half-the-peak", atLeast: Math.ceil(learned.peak / 2) }],
    };
  },
  reason: ({ rate, replicas }) => `${rate}/s takes ${replicas}`,
  guardWording: { "half-the-peak": (replicas) => `keeping ${replicas}, half the peak` },
};
