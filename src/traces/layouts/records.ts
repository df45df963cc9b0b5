// The rows in a JSON value, in the shapes that monitoring services and data frames give a series.
import { MIN_EPOCH, parseDate, parseNumericTime } from "../times.ts";
import { TIME_NAME } from "./columns.ts";
import { isTimeLike } from "./rows.ts";

/** A row's cells by name. That of a nested value is its path, as in `data.time`. */
export type Fields = ReadonlyMap<string, string>;

type JsonObject = Readonly<Record<string, unknown>>;

const isObject = (value: unknown): value is JsonObject =>
  typeof value === "object" && value !== null && !Array.isArray(value);
const isScalar = (value: unknown): boolean => typeof value !== "object" || value === null;
const cellOf = (value: unknown): string => (isScalar(value) ? String(value ?? "").trim() : "");
const isDate = (cell: string): boolean => (parseNumericTime(cell) ?? 0) >= MIN_EPOCH || parseDate(cell) !== null;

/** The scalars of an object and of the objects in it. */
function fieldsOf(value: JsonObject, prefix = "", fields = new Map<string, string>()): Map<string, string> {
  for (const [key, inner] of Object.entries(value)) {
    if (isObject(inner)) fieldsOf(inner, `${prefix}${key}.`, fields);
    else if (isScalar(inner)) fields.set(prefix + key, cellOf(inner));
  }
  return fields;
}

function isTimed(fields: Fields): boolean {
  for (const [name, cell] of fields) if (TIME_NAME.test(name) ? isTimeLike(cell) : isDate(cell)) return true;
  return false;
}

/** The words that stand beside a series. One of digits gains its name, so that it is not taken for a value. */
function labelsOf(value: JsonObject, outer: Fields): Fields {
  const labels = new Map(outer);
  const walk = (object: JsonObject, prefix: string): void => {
    for (const [key, inner] of Object.entries(object)) {
      if (isObject(inner) && prefix === "") walk(inner, `${key}.`);
      if (typeof inner !== "string" || isDate(inner) || isTimeLike(key)) continue;
      labels.set(prefix + key, /\p{L}/u.test(inner) ? inner : `${key}=${inner}`);
    }
  };
  walk(value, "");
  return labels;
}

function rowOf(labels: Fields, names: readonly unknown[], cells: readonly unknown[]): Fields {
  const row = new Map(labels);
  for (const [index, cell] of cells.entries()) row.set(cellOf(names[index]) || `${index + 1}`, cellOf(cell));
  return row;
}

/** A list of scalars, or pandas' object of them by row number. */
function columnOf(value: unknown): readonly unknown[] | null {
  const cells = isObject(value) && "0" in value ? Object.values(value) : value;
  return Array.isArray(cells) && cells.length > 0 && cells.every(isScalar) ? cells : null;
}

/** A list of times with lists of values beside it, as CloudWatch and VictoriaMetrics give. */
function* rowsOfColumns(value: JsonObject, labels: Fields): Generator<Fields> {
  const columns = Object.entries(value).flatMap(([name, inner]) => {
    const cells = columnOf(inner);
    return cells ? [{ name, cells }] : [];
  });
  const time = columns.find(({ name, cells }) => isTimed(new Map([[name.replace(/s$/, ""), cellOf(cells[0])]])));
  const table = columns.filter(({ cells }) => cells.length === time?.cells.length);
  if (!time || table.length < 2) return;
  const names = table.map(({ name }) => name);
  for (const index of time.cells.keys())
    yield rowOf(
      labels,
      names,
      table.map(({ cells }) => cells[index]),
    );
}

/** Grafana's data frame, whose first field is the time. Only its query tells the unit. */
function* rowsOfFrame({ schema, data }: JsonObject): Generator<Fields> {
  if (!isObject(schema) || !isObject(data) || !Array.isArray(schema.fields) || !Array.isArray(data.values)) return;
  const [times, ...columns] = data.values.map(columnOf);
  const query = /^Expr: (.*)/.exec(fieldsOf(schema).get("meta.executedQueryString") ?? "")?.[1];
  for (const [index, values] of columns.entries()) {
    const field: unknown = schema.fields[index + 1];
    const own = isObject(field) ? field : {};
    const labels = new Map(labelsOf({ labels: own.labels }, new Map())).set("query", query ?? cellOf(own.name));
    for (const [row, time] of times?.entries() ?? []) yield rowOf(labels, ["time", "value"], [time, values?.[row]]);
  }
}

function* rowsOfList(list: readonly unknown[], labels: Fields, given: readonly unknown[]): Generator<Fields> {
  const [first] = list;
  const isHeader = Array.isArray(first) && first.every((cell) => typeof cell === "string" && !isTimeLike(cell));
  const names = isHeader ? first : given;
  for (const item of isHeader ? list.slice(1) : list) {
    if (Array.isArray(item) && item.every(isScalar)) {
      if (item.some((cell) => isTimeLike(cellOf(cell)))) yield rowOf(labels, names, item);
    } else if (!(yield* some(rowsWithin(item, labels))) && isObject(item)) {
      const fields = fieldsOf(item, "", new Map(labels));
      if (isTimed(fields)) yield fields;
    }
  }
}

/** Passes the rows on, and returns whether there were any. */
function* some(rows: Iterable<Fields>): Generator<Fields, boolean> {
  let isFound = false;
  for (const row of rows) {
    isFound = true;
    yield row;
  }
  return isFound;
}

/** The rows of each series that a value holds, however deep. `name` is the key that it stands under. */
function* rowsWithin(value: unknown, outer: Fields, name = "", names: readonly unknown[] = []): Generator<Fields> {
  if (Array.isArray(value)) yield* rowsOfList(value, outer, names);
  if (!isObject(value)) return;
  const entries = Object.entries(value);
  if (entries.length > 0 && entries.every(([key, inner]) => isDate(key) && isScalar(inner))) {
    for (const entry of entries) yield rowOf(outer, ["time", "value", "metric"], [...entry, name]);
    return;
  }
  const labels = labelsOf(value, outer);
  if ((yield* some(rowsOfFrame(value))) || (yield* some(rowsOfColumns(value, labels)))) return;
  // InfluxDB and pandas name the cells of their rows in a list of its own.
  for (const [key, inner] of entries) yield* rowsWithin(inner, labels, key, columnOf(value.columns) ?? []);
}

/** Whether a file that begins with this value holds series, as against being a list of rows. */
export function holdsSeries(value: unknown): boolean {
  return !rowsWithin(value, new Map()).next().done;
}

export function rowsIn(value: unknown, asSeries: boolean): Iterable<Fields> {
  if (asSeries) return rowsWithin(value, new Map());
  if (isObject(value)) return [fieldsOf(value)];
  // A list of times is a log.
  return Array.isArray(value) ? value.map((cell) => rowOf(new Map(), ["time"], [cell])) : [];
}
