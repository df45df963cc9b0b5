// What keeps a small YAML file from taking all the stack, the memory or the time. See docs/configuration.md.
import { type Document, isAlias, isCollection, isMap, isNode, isPair, isScalar, Lexer, type Node, Parser } from "yaml";

export const MOST_YAML_BYTES = 2 ** 20;
const MOST_DEPTH = 64;
const MOST_ALIASES = 5000;
const MOST_VALUES = 500_000;

const TOO_DEEP = `nested more than ${MOST_DEPTH} deep, which is the limit; check the brackets and the indentation`;

/** Thrown with the place in the text. */
export class YamlFault extends Error {
  readonly offset: number;

  constructor(offset: number, message: string) {
    super(message);
    this.offset = offset;
  }
}

/** Comes before the document is built, since that is done by recursion. */
export function checkNesting(text: string): void {
  const parser = new Parser();
  for (const lexeme of new Lexer().lex(text)) {
    Array.from(parser.next(lexeme));
    // The stack also holds the document and a scalar.
    if (parser.stack.length > MOST_DEPTH + 2) throw new YamlFault(parser.offset, TOO_DEEP);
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
export function checkExtent(document: Document): void {
  /** Null while the anchor's own value is being measured. */
  const anchors = new Map<string, { extent: Extent | null }>();
  let aliases = 0;
  const fault = (node: Node, message: string): YamlFault => new YamlFault(node.range?.[0] ?? 0, message);

  function measure(node: unknown): Extent {
    if (!isNode(node)) return { values: 0, depth: 0 };
    if (isAlias(node)) {
      if (++aliases > MOST_ALIASES) throw fault(node, `more than ${MOST_ALIASES} aliases, which is the limit`);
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
    if (depth > MOST_DEPTH) throw fault(node, TOO_DEEP);
    if (values > MOST_VALUES)
      throw fault(node, `more than ${MOST_VALUES} values with the aliases written out, which is the limit`);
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
