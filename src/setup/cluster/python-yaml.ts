import { Document, Scalar, visit } from "yaml";

const isPlainKey = (text: string): boolean => /^[a-z][\w-]*$/.test(text) && !/^(y|n|yes|no|on|off)$/i.test(text);

/**
 * YAML for cloud-init, netplan and Ansible. They read YAML 1.1, where a bare `no`, `1:30` or `=` is not text,
 * so every value is quoted. `tagOf` may give a text a tag.
 */
export function pythonYaml(value: unknown, tagOf?: (text: string) => string | undefined): string {
  const document = new Document(value, { aliasDuplicateObjects: false });
  visit(document, {
    Scalar(place, node) {
      if (typeof node.value !== "string" || (place === "key" && isPlainKey(node.value))) return;
      node.type = node.value.includes("\n") ? Scalar.BLOCK_LITERAL : Scalar.QUOTE_DOUBLE;
      node.tag = tagOf?.(node.value);
    },
  });
  return document.toString({ lineWidth: 0 });
}
