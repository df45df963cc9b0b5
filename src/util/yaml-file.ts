// Reads YAML against a schema, within limits that keep a small file from taking all the stack, the memory or the time.

import { decodeBuffer } from "encoding-sniffer";
import {
  type Document,
  isAlias,
  isCollection,
  isMap,
  isNode,
  isPair,
  isScalar,
  Lexer,
  type Node,
  Parser,
  parseDocument,
  type SchemaOptions,
  visit,
} from "yaml";
import type * as z from "zod";
import { causeOf, InputError, messageOf } from "./errors.ts";
import { readSmallFile } from "./files.ts";
import { check, MAX_PROBLEMS, type Path, type Problem, problemsOf } from "./problems.ts";
import { didYouMean } from "./suggest.ts";

const MAX_YAML_BYTES = 2 ** 20;
const MAX_DEPTH = 64;
const MAX_ALIASES = 5000;
const MAX_VALUES = 500_000;

const TOO_DEEP = `nested more than ${MAX_DEPTH} deep, which is the limit; check the brackets and the indentation`;

/** Thrown with the place in the text. */
class YamlFault extends Error {
  readonly offset: number;

  constructor(offset: number, message: string) {
    super(message);
    this.offset = offset;
  }
}

/** Comes before the document is built, since that is done by recursion. */
function checkNesting(text: string): void {
  const parser = new Parser();
  for (const lexeme of new Lexer().lex(text)) {
    Array.from(parser.next(lexeme));
    // The stack also holds the document and a scalar.
    if (parser.stack.length > MAX_DEPTH + 2) throw new YamlFault(parser.offset, TOO_DEEP);
  }
}

interface Extent {
  readonly values: number;
  readonly depth: number;
}

/**
 * Measures the document as it will be once its aliases are written out, and finds repeated keys.
 * The library's own checks refuse a hundred uses of one anchor, and compare every key with every other.
 */
function checkExtent(document: Document): void {
  /** Null while the anchor's own value is being measured. */
  const anchors = new Map<string, { extent: Extent | null }>();
  let aliases = 0;
  const fault = (node: Node, message: string): YamlFault => new YamlFault(node.range?.[0] ?? 0, message);

  function measure(node: unknown): Extent {
    if (!isNode(node)) return { values: 0, depth: 0 };
    if (isAlias(node)) {
      if (++aliases > MAX_ALIASES) throw fault(node, `more than ${MAX_ALIASES} aliases, which is the limit`);
      const anchor = anchors.get(node.source);
      if (!anchor)
        throw fault(node, "not valid YAML: this alias has no anchor before it; quote text that starts with *");
      if (!anchor.extent) throw fault(node, "this alias is inside its own anchor, so the value would never end");
      return anchor.extent;
    }
    const anchor: { extent: Extent | null } = { extent: null };
    if (node.anchor) anchors.set(node.anchor, anchor);
    if (isMap(node)) checkKeys(node.items.map(({ key }) => key));
    let [values, depth] = [1, 0];
    const items: unknown[] = isCollection(node) ? node.items : [];
    for (const child of items.flatMap((item) => (isPair(item) ? [item.key, item.value] : [item]))) {
      const extent = measure(child);
      values += extent.values;
      depth = Math.max(depth, extent.depth + 1);
    }
    if (depth > MAX_DEPTH) throw fault(node, TOO_DEEP);
    if (values > MAX_VALUES)
      throw fault(node, `more than ${MAX_VALUES} values with the aliases written out, which is the limit`);
    anchor.extent = { values, depth };
    return anchor.extent;
  }

  function checkKeys(keys: readonly unknown[]): void {
    const seen = new Set<string>();
    for (const key of keys) {
      // The merge key `<<` is a symbol, and may be repeated.
      if (!isScalar(key) || typeof key.value === "symbol") continue;
      if (seen.has(String(key.value))) throw fault(key, "not valid YAML: Map keys must be unique");
      seen.add(String(key.value));
    }
  }

  measure(document.contents);
}

/** After a slip such as `{ url:http://host?token=x }`, a key holds its value, which may be a secret. */
const keyText = (key: PropertyKey): string => String(key).replace(/([:=?]).+/s, "$1…");

/** `targets[0].slo.latency` */
export function pathText(path: Path): string {
  return path.map((part, i) => (typeof part === "number" ? `[${part}]` : `${i ? "." : ""}${keyText(part)}`)).join("");
}

/** Where the value at `path` is named in the text, or else its nearest ancestor. */
function offsetOf(document: Document, path: Path): number {
  if (path.length === 0) return 0;
  const parent: unknown = document.getIn(path.slice(0, -1), true);
  const node: unknown = isMap(parent)
    ? parent.items.find(({ key }) => isScalar(key) && String(key.value) === path.at(-1))?.key
    : document.getIn(path, true);
  return (isNode(node) ? node.range?.[0] : undefined) ?? offsetOf(document, path.slice(0, -1));
}

/** The parser quotes the offending text after a colon. */
function syntaxProblem(error: unknown): string {
  return `not valid YAML: ${messageOf(error).split(": ", 1)[0]}`;
}

/** A comment in a Windows code page does no harm, but a name or a path would silently become another. */
function checkCharacters(document: Document, text: string): void {
  visit(document, {
    Scalar(_, { range }) {
      if (range && text.slice(range[0], range[1]).includes("\ufffd"))
        throw new YamlFault(range[0], "a character here is not in UTF-8; save the file as UTF-8");
    },
  });
}

function documentOf(text: string, tags: SchemaOptions): Document {
  checkNesting(text);
  // The library's warnings quote the file.
  const options = { prettyErrors: false, merge: true, uniqueKeys: false, logLevel: "error" } as const;
  const document = parseDocument(text, { ...tags, ...options });
  const [syntaxError] = document.errors;
  if (syntaxError) {
    // Text that was copied from a web page has these, and they look just like spaces.
    const isPasted = text.slice(...syntaxError.pos).includes("\u00a0");
    const hint = isPasted ? "; there is a no-break space here, which YAML does not take for a space" : "";
    throw new YamlFault(syntaxError.pos[0], syntaxProblem(syntaxError) + hint);
  }
  checkExtent(document);
  checkCharacters(document, text);
  return document;
}

/** A schema that ignores unknown keys can only say that the key which was meant is missing. */
function withLookalike(document: Document, problem: Problem, all: readonly Problem[]): Problem {
  const outer = problem.path.slice(0, -1);
  const parent: unknown = document.getIn(outer, true);
  if (problem.message !== "is required" || !isMap(parent)) return problem;
  const meant = [String(problem.path.at(-1))];
  for (const { key } of parent.items) {
    const hint = isScalar(key) ? didYouMean(String(key.value), meant) : "";
    const path = [...outer, String(key)];
    if (hint && !all.some((other) => pathText(other.path) === pathText(path)))
      return { path, message: `unknown key${hint}` };
  }
  return problem;
}

/**
 * Reads a YAML file and checks it against `schema`. Every problem is reported as `file:line:column: key: cause`.
 * Messages never quote the file, because a line of it may hold a secret.
 * With `scalarsAsText`, `1.10` and `007` stay as they are written instead of becoming 1.1 and 7.
 */
export function readYamlFile<T>(file: string, schema: z.ZodType<T>, { scalarsAsText = false } = {}): T {
  return parseYaml(file, readYamlText(file), schema, { scalarsAsText });
}

export function readYamlText(file: string): string {
  let bytes: Buffer;
  try {
    bytes = readSmallFile(file, MAX_YAML_BYTES);
  } catch (error) {
    throw new InputError(`${file}: cannot read it: ${causeOf(error)}`);
  }
  // A byte order mark overrules the option.
  return decodeBuffer(bytes, { userEncoding: "utf-8" });
}

/** As `readYamlFile`, for text that was read elsewhere. `file` is its name in messages. */
export function parseYaml<T>(file: string, written: string, schema: z.ZodType<T>, { scalarsAsText = false } = {}): T {
  // YAML counts a lone carriage return as a line end, but the parser does not.
  const text = written.replace(/\r(?!\n)/g, "\n");
  const place = (offset: number): string => {
    const lines = text.slice(0, offset).split("\n");
    return `${file}:${lines.length}:${(lines.at(-1)?.length ?? 0) + 1}`;
  };
  let document: Document;
  let value: unknown;
  try {
    document = documentOf(text, scalarsAsText ? { schema: "failsafe", customTags: ["null"] } : {});
    value = document.toJS({ maxAliasCount: -1 });
  } catch (error) {
    throw new InputError(
      error instanceof YamlFault ? `${place(error.offset)}: ${error.message}` : `${file}: ${syntaxProblem(error)}`,
    );
  }
  const result = check(schema, value ?? {});
  if (result.success) return result.data;
  const problems = result.error.issues.flatMap(problemsOf);
  const lines = problems
    .slice(0, MAX_PROBLEMS)
    .map((problem) => withLookalike(document, problem, problems))
    .map(({ path, message }) => [place(offsetOf(document, path)), pathText(path), message].filter(Boolean).join(": "));
  if (problems.length > lines.length) lines.push(`${file}: and ${problems.length - lines.length} more`);
  throw new InputError(lines.join("\n"));
}
