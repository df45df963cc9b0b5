// Doctor's results as text.
import type { Result } from "../../../setup/doctor/judge.ts";
import type { Remark } from "../../../setup/doctor/remarks.ts";
import { countOf } from "../../../util/format.ts";
import { printable, printTables } from "../../../util/terminal.ts";

export interface Report {
  readonly checks: readonly Result[];
  readonly remarks: readonly Remark[];
}

export const countWith = (wanted: Result["status"], checks: readonly Result[]): number =>
  checks.filter(({ status }) => status === wanted).length;

function rowsOf(result: Result): string[][] {
  if (result.status === "skipped") return [];
  if (result.status !== "finding") return [[result.status, result.check, result.message]];
  return [
    ["FINDING", result.check, result.message],
    ["", "", `fix: ${result.fix}`],
  ];
}

/** A row for each thing that is needed, with the checks that wait for it. */
function skipRows(checks: readonly Result[]): string[][] {
  const skips = checks.filter(({ status }) => status === "skipped");
  return [...new Set(skips.map(({ message }) => message))].map((need) => {
    const names = new Set(skips.filter(({ message }) => message === need).map(({ check }) => check));
    const ranInPart = (name: string): boolean => checks.some((one) => one.check === name && one.status !== "skipped");
    return [
      "skipped",
      `${need}: ${Array.from(names, (name) => (ranInPart(name) ? `part of ${name}` : name)).join(", ")}`,
    ];
  });
}

/** Remarks come last, beside the count, where the eye lands. */
export function printReport({ checks, remarks }: Report): void {
  const counts = [
    countOf(countWith("finding", checks), "finding"),
    ...(remarks.length > 0 ? [countOf(remarks.length, "remark")] : []),
    `${countWith("ok", checks)} ok`,
    `${countWith("skipped", checks)} skipped`,
  ];
  const remarkRows = remarks.map(({ kind, message }) => ["REMARK", kind, message]);
  const tables = [checks.flatMap(rowsOf), skipRows(checks), remarkRows, [[counts.join(", ")]]];
  printTables(tables.map((rows) => rows.map((row) => row.map(printable))));
}
