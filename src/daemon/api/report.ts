// GET /report and /report.html, with ?from=DATE&to=DATE&days=N&target=NAME
import { InputError } from "../../util/errors.ts";
import { HttpError } from "../../util/http-server.ts";
import { SYSTEM_CLOCK } from "../../util/time.ts";
import type { DailyTotals } from "../report/daily-totals.ts";
import { periodOf, type Report, type ReportQuery, reportOf } from "../report/report.ts";

export async function reportFor(totals: DailyTotals, dryRun: boolean, parameters: URLSearchParams): Promise<Report> {
  const query: ReportQuery = Object.fromEntries(parameters);
  try {
    const period = periodOf(query, SYSTEM_CLOCK.wall());
    return reportOf(period, await totals.read(period), dryRun, query.target);
  } catch (error) {
    throw error instanceof InputError ? new HttpError(400, error.message) : error;
  }
}
