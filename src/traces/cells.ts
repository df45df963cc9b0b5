const ISO_TIME = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?) ?(Z|[+-]\d\d:?\d\d)?)?$/;
const NUMBER = /^\+?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i;

/** Epoch seconds reach this in the year 5138; a larger number is in some other unit. */
const MAX_EPOCH_SECONDS = 1e11;

/** A finite number of zero or more, or null. */
export function parseValue(text: string): number | null {
  return NUMBER.test(text) && Number.isFinite(Number(text)) ? Number(text) : null;
}

/** Seconds since 1970 from ISO 8601 (UTC unless it names a zone) or from epoch seconds. Null if it is neither. */
export function parseTime(text: string): number | null {
  const epoch = parseValue(text);
  if (epoch !== null) return epoch < MAX_EPOCH_SECONDS ? epoch : null;
  const [, date, time = "00:00", zone = "Z"] = ISO_TIME.exec(text) ?? [];
  const milliseconds = Date.parse(`${date}T${time}${zone}`);
  // Date.parse takes 30 February for a day in March.
  if (!date || Number.isNaN(milliseconds) || !new Date(date).toISOString().startsWith(date)) return null;
  return milliseconds / 1000;
}

/** Whether a number also reads as a date without hyphens, such as 20240301 or, with its hour, 2024030107. */
export function looksLikeDate(time: number): boolean {
  return /^(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])([01]\d|2[0-3])?$/.test(String(time));
}
