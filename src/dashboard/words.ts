import { formatDuration, formatNumber, formatShare } from "../util/format.ts";

export const UNKNOWN = "–";

type Format = (value: number) => string;
/** A number stays on one line with its unit. */
const orUnknown =
  (format: Format) =>
  (value: number | null | undefined): string =>
    typeof value === "number" ? format(value).replace(" ", "\u00a0") : UNKNOWN;

export const numberText = orUnknown(formatNumber);
const WHOLE = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
export const wholeText = orUnknown((value) => WHOLE.format(Math.round(value) || 0));
export const rateText = orUnknown((rate) => `${formatNumber(rate)}/s`);
export const durationText = orUnknown(formatDuration);
export const percentText = orUnknown((share) => formatShare(Math.round(100 * share) / 100));
/** Late shares are small, and the model cannot tell one below this from none. */
export const lateText = orUnknown((share) => formatShare(share < 1e-5 ? 0 : Number(share.toPrecision(2))));

const CLOCK = new Intl.DateTimeFormat(undefined, { timeStyle: "medium", hourCycle: "h23" });
const DATE = new Intl.DateTimeFormat(undefined, { day: "numeric", month: "short" });

/** The time of day in the reader's zone, with the date if it is not today's. */
export function timeText(time: number): string {
  const date = new Date(1000 * time);
  const isToday = date.toDateString() === new Date().toDateString();
  return isToday ? CLOCK.format(date) : `${DATE.format(date)} ${CLOCK.format(date)}`;
}

export const sentence = (clause: string): string => `${clause.charAt(0).toUpperCase()}${clause.slice(1)}.`;
