import type { Status } from "../../daemon/status.ts";
import { SYSTEM_CLOCK } from "../../util/clock.ts";
import { Failure } from "../../util/errors.ts";
import { pause } from "../../util/signals.ts";
import { canRedraw } from "../../util/terminal.ts";
import { localTime } from "../at-option.ts";
import { clip, screenWidth } from "../screen-text.ts";
import { type Line, paragraph, render, reportOf } from "./report.ts";

/** Seconds. Shorter than a restart takes, and than a server keeps an idle connection, which over SSH is dear. */
const PERIOD = 1;

interface View {
  /** The last that was read. */
  readonly status: Status;
  /** Why the daemon does not answer, or that it does again. */
  readonly notice: { readonly text: string; readonly isAway: boolean } | null;
}

function noticeLines({ notice }: View): Line[] {
  return notice ? paragraph(notice.text, screenWidth(), notice.isAway ? "red" : "yellow") : [];
}

/** Draws over the last frame from the top, so nothing flickers, and Ctrl-C leaves no mode to undo. */
function redraw(view: View): void {
  const [width, height] = [screenWidth(), Math.max(2, (process.stdout.rows || Infinity) - 1)];
  const report = reportOf(view.status, width);
  const faded = view.notice?.isAway ? report.map(({ text }): Line => ({ text, style: "dim" })) : report;
  const lines = [...noticeLines(view), ...faded];
  if (lines.length > height) lines.splice(height - 1, Infinity, { text: `… ${lines.length - height + 1} more lines` });
  const frame = lines.map((line) => `\x1b[K${render({ ...line, text: clip(line.text, width) })}\n`);
  process.stdout.write(`\x1b[H${frame.join("")}\x1b[J`);
}

/** In a pipe each round appears once, and so does each notice. */
function append(view: View, before: View | null): void {
  const { status, notice } = view;
  const isNew = status.time !== before?.status.time || status.stalled !== before.status.stalled;
  const lines = [
    ...(notice === before?.notice ? [] : noticeLines(view)),
    ...(isNew ? reportOf(status, screenWidth()) : []),
  ];
  if (lines.length > 0) process.stdout.write(`${lines.map(render).join("\n")}\n\n`);
}

async function next({ status, notice }: View, read: () => Promise<Status>): Promise<View> {
  const now = (): string => localTime(SYSTEM_CLOCK.wall());
  try {
    const fresh = await read();
    if (!notice?.isAway) return { status: fresh, notice };
    return { status: fresh, notice: { text: `the daemon was away, and is back since ${now()}`, isAway: false } };
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    const text = `no answer since ${now()}, still trying: ${error.message}`;
    return { status, notice: notice?.isAway ? notice : { text, isAway: true } };
  }
}

/** Shows the status until `stop`. Only the first read may fail, so that a wrong address is not waited on for ever. */
export async function watch(read: () => Promise<Status>, stop: AbortSignal): Promise<void> {
  const first = await read().catch((error: unknown) => (stop.aborted ? null : Promise.reject(error)));
  if (!first) return;
  const isTerminal = canRedraw(process.stdout);
  // Scrolls what is on the screen into the history, where clearing would lose it.
  if (isTerminal) process.stdout.write("\n".repeat(process.stdout.rows || 0));
  let view: View = { status: first, notice: null };
  let before: View | null = null;
  while (!stop.aborted) {
    if (isTerminal) redraw(view);
    else append(view, before);
    await pause(PERIOD, stop);
    before = view;
    view = await next(view, read);
  }
}
