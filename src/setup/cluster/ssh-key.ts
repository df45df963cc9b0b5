/** How many length-prefixed fields a key of each type has, the type's own name included (RFC 4253, 5656, 8709). */
const FIELDS = new Map([
  ["ssh-ed25519", 2],
  ["ssh-rsa", 3],
  ["ecdsa-sha2-nistp256", 3],
  ["ecdsa-sha2-nistp384", 3],
  ["ecdsa-sha2-nistp521", 3],
  ["sk-ssh-ed25519@openssh.com", 3],
  ["sk-ecdsa-sha2-nistp256@openssh.com", 4],
]);

function fieldsOf(blob: Buffer): Buffer[] | null {
  const fields: Buffer[] = [];
  let at = 0;
  while (at + 4 <= blob.length) {
    const end = at + 4 + blob.readUInt32BE(at);
    fields.push(blob.subarray(at + 4, end));
    at = end;
  }
  return at === blob.length ? fields : null;
}

/** What is wrong with a line of a `.pub` file, or null. The key is the only way in, so a clipped one costs a reflash. */
export function publicKeyProblem(line: string): string | null {
  if (line.includes("PRIVATE KEY")) return "this is a private key; use the public one, from the file that ends in .pub";
  const [, type = "", base64 = ""] = /^(\S+) +([A-Za-z0-9+/]+=*)(?: [^\p{C}\p{Zl}\p{Zp}]*)?$/u.exec(line) ?? [];
  if (!FIELDS.has(type)) return "expected a public SSH key: the one line of a file such as ~/.ssh/id_ed25519.pub";
  const fields = base64.length % 4 === 0 ? fieldsOf(Buffer.from(base64, "base64")) : null;
  const isWhole = fields !== null && fields.length === FIELDS.get(type) && fields[0]?.toString() === type;
  return isWhole ? null : "the key is damaged or cut short; copy the whole line again";
}
