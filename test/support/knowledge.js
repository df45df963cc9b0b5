import { createKnowledge } from "../../src/core/knowledge.ts";
import { emptyTable } from "../../src/core/model/table.ts";

/** Filling the table is most of a short run's work, so the runs of one file share one, and leave it unrefined. */
const sharedTable = { ...emptyTable(), credit: -Infinity };

export function emptyKnowledge(table = sharedTable) {
  const knowledge = createKnowledge();
  knowledge.modelCache.table = table;
  return knowledge;
}
