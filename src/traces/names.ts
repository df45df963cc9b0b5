// What the name of a column or a series says of its values: their unit, and whether they are load at all.

export type StatedUnit =
  /** So many in `seconds`. */
  | { readonly kind: "rate"; readonly seconds: number }
  /** `named` is a counter's name, and `hinted` one that a sum over the interval could have too. */
  | { readonly kind: "total"; readonly evidence: "known" | "named" | "hinted" };

export const PER_SECOND: StatedUnit = { kind: "rate", seconds: 1 };

const DAY = 86400;
const PERIODS = (
  [
    ["ms|msec|milliseconds?", 0.001],
    ["s|secs?|seconds?|sek|sekunden?|secondes?|secondo|seg|segundos?", 1],
    ["m|mn|mins?|minutes?|minuten|minutos?|minuut", 60],
    ["h|hrs?|hours?|std|stunden?|heures?|horas?|ora|uur", 3600],
    ["d|days?|tag|jours?|d[ií]as?|giorno|dag", DAY],
    ["w|wk|weeks?|woche", 7 * DAY],
  ] as const
).map(([words, seconds]) => ({ words, form: new RegExp(`^(${words})$`), seconds }));
const PERIOD = `(?<count>\\d+(?:\\.\\d+)?)? ?(?<period>${PERIODS.map(({ words }) => words).join("|")})`;
const LOAD_WORDS =
  "req|reqs|requests?|calls?|hits?|invocations?|quer(?:y|ies)|messages?|msgs?|events?|transactions?|arrivals?|veh|vehicles?|cars?|" +
  "anfragen|aufrufe|zugriffe|requêtes|peticiones|solicitudes";

/** The first that fits a name's words decides. One without a `period` is per second. */
const RATES = [
  // rps, QPS, rps5m, rpm, vph, and vehicles per hour and lane
  " (?<thousands>k)?(?:[rqtecmovh]|req|msg)p(?<period>[smh])(?<! ops| mp[smh])(?:pl|\\d+[smh])? ",
  " (?:[rqv]p(?<period>d)|mps|hz) ",
  // req/min, Veh/5 Minutes, vehicles_per_hour, RequestsPerSecond, Kfz pro Stunde
  `(?:/ ?| (?:per|pro|je|par|por|each|every) |(?:${LOAD_WORDS}) (?:an? |p ?))${PERIOD}[ /]`,
  "per(?<period>sec|second|min|minute|hour|day) ",
  " (?<period>hour|minute|week)ly ",
  " (?<period>d)aily ",
  " (?<period>s|min|h) 1 $",
  // req_s, requests_sec; but requests_5m is a count
  ` (?:${LOAD_WORDS}) (?<period>s|sec|second|min|minute|h|hr|hour) $`,
  // The rule job:requests:rate5m is per second too.
  " (?:i|req|requests?|arrival|call|hit|anfrage)?rates?(?:\\d+[smhd])?(?! limit) ",
  " (?:throughput|durchsatz) ",
].map((form) => new RegExp(form));

/** In lower case, with single spaces between the words and at both ends. A PromQL selector's labels say nothing. */
function wordsOf(name: string): string {
  const words = name
    .normalize("NFKC")
    .replace(/\{.*?\}/gs, (labels) => ` ${/__name__="([^"]*)"/.exec(labels)?.[1] ?? ""} `)
    .replace(/(\p{Ll})(\p{Lu})/gu, "$1 $2")
    .toLowerCase()
    .replace(/(?<!\d)\.|\.(?!\d)|[^\p{L}\p{N}/%.]/gu, " ");
  return ` ${words.replace(/ +/g, " ").trim()} `;
}

function secondsIn({ count = "1", period = "s" }: Readonly<Record<string, string | undefined>> = {}): number {
  return Number(count) * (PERIODS.find(({ form }) => form.test(period))?.seconds ?? 1);
}

/** Of a query, as Grafana puts it in a heading. `increase(x[5m])` is per five minutes, however far apart the rows are. */
function secondsOfQuery(name: string): number | undefined {
  const range = new RegExp(`(?:(?:increase|count_over_time)\\(.*\\[|:increase)${PERIOD}\\b`).exec(name);
  if (range) return secondsIn(range.groups);
  if (!/\bi?rate\(/.test(name)) return undefined;
  const [, before = 1] = /^ *([\d.]+) *\*/.exec(name) ?? [];
  const after = name.slice(name.lastIndexOf(")")).matchAll(/([*/]) *([\d.]+(?:e\d+)?)/g);
  const factors = Array.from(after, ([, operator, number]) => Number(number) ** (operator === "*" ? 1 : -1));
  return factors.reduce((product, factor) => product * factor, Number(before));
}

/** The seconds to which a name relates its values: 60 for `req/min`. Undefined if it states no rate. */
export function secondsOfRate(name: string): number | undefined {
  const words = wordsOf(name.slice(0, 1000));
  const found = RATES.map((form) => form.exec(words)).find(Boolean);
  const inThousands = found?.groups?.thousands || / (k ?(req|rps|qps)s?|thousands?)[ /]/.test(words);
  const seconds = secondsOfQuery(name.slice(0, 1000)) ?? (found ? secondsIn(found.groups) : 0);
  return seconds > 0 ? seconds / (inThousands ? 1000 : 1) : undefined;
}

export function unitOfName(name: string): StatedUnit | null {
  const seconds = secondsOfRate(name);
  if (seconds !== undefined) return { kind: "rate", seconds };
  const words = wordsOf(name);
  if (/ (increase|delta|over time) /.test(words)) return null;
  if (/\w_total\b|\w_(count|started)["{)]/.test(name) || / (cumulative|cum|cumsum|running total) /.test(words))
    return { kind: "total", evidence: "named" };
  return / (total|counter) /.test(words) ? { kind: "total", evidence: "hinted" } : null;
}

/** A heading that says nothing of the values, so that another column may name them. */
export function isAnonymous(name: string): boolean {
  return /^(|\d+|_?values?|(metric|data)[_.]value|y|sum|total|mean|average|avg)$/i.test(name);
}

/** A column that names the values of its row, as InfluxDB's `_field` does. */
export function namesValues(name: string): boolean {
  return /(^|\.)(_field|__name__|metric([ _]?name)?|label|target|series|query|name\.value)$/i.test(name);
}

const TOTAL = new RegExp(`^(total|sum|summe|gesamt|aggregated)([ _](${LOAD_WORDS}))?$`, "i");

export function isTotal(name: string): boolean {
  return TOTAL.test(name);
}

export function mayBeLoad(name: string): boolean {
  return (
    /count|rate|value|request|flow|volume|vehicle|car|call|hit|message|invocation|total|traffic|load|^n$|^y$/i.test(
      name,
    ) || secondsOfRate(name) !== undefined
  );
}

/** What a log tells of each event, to tell it from others. */
export function isIdentifier(name: string): boolean {
  return / (status|code|id|port|pid|seq|level|key) $/.test(wordsOf(name));
}

/** What is measured of requests or machines. The count of a histogram of durations is load, though. */
export function isMeasure(name: string): boolean {
  const words = wordsOf(name);
  return (
    !/ (duration|latency|seconds|size|bytes) count /.test(words) &&
    /duration|latency|elapsed|bytes|size|length|tokens|speed|(response|request) ?time|time taken|%| (cpu|memory|p\d\d+|percent|pct)[ /]| ms $/.test(
      words,
    )
  );
}

const FAILURES = / (errors?|err|failures?|failed|fails?|[45]xx|throttles?|timeouts?|dropped)[ /]/;
const GAUGES = / (users?|vus|threads?|replicas?|pods?|instances?|concurrency|concurrent|connections?|queue)[ /]/;
/** With the failures, these make up the load. */
const SUCCESSES = / (ok|success|successes|successful|succeeded|passed|2xx|200)[ /]/;

/** Whether a name speaks of the requests themselves, and not of something about them. */
export function namesLoad(name: string): boolean {
  const words = wordsOf(name);
  if (isIdentifier(name) || isMeasure(name) || [FAILURES, GAUGES, SUCCESSES].some((kind) => kind.test(words)))
    return false;
  return secondsOfRate(name) !== undefined || new RegExp(` (${LOAD_WORDS}|count) `).test(words);
}

/**
 * Which of several names may be the load. It is one, if that is plainly the requests and the rest only describe them.
 * Measures are never added up with load.
 */
export function loadsAmong(names: readonly string[], addsUp = false): readonly string[] {
  const loads = names.filter((name) => !isIdentifier(name) && !isMeasure(name));
  const [one, other] = loads.filter((name) => !FAILURES.test(wordsOf(name)) && !GAUGES.test(wordsOf(name)));
  if (!addsUp && one !== undefined && other === undefined && namesLoad(one)) return [one];
  return loads.length > 0 && (addsUp || loads.every(mayBeLoad)) ? loads : names;
}

/** Whether the sum of values with these names could be the load. */
export function addUp(names: readonly string[]): boolean {
  const loads = loadsAmong(names, true).filter((name) => !isTotal(name));
  const words = loads.map(wordsOf);
  const periods = new Set(loads.map(secondsOfRate));
  const countsTwice = words.some((name) => FAILURES.test(name)) && !words.some((name) => SUCCESSES.test(name));
  const hasStatistics = words.some((name) => / (max|maximum|peak|minimum|median|mean) /.test(name));
  const hasGauges = words.some((name) => GAUGES.test(name)) && loads.some(namesLoad);
  return periods.size === 1 && !countsTwice && !hasStatistics && !hasGauges && !loads.some(isMeasure);
}
