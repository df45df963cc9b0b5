import fc from "fast-check";
import { expect, test } from "vitest";
import { ReplyParser } from "../../src/provider/router/reply-parser.ts";

function parse(text, { method = "GET", cuts = [] } = {}) {
  const seen = { body: "" };
  const parser = new ReplyParser(method, {
    onHead: (status, headers) => Object.assign(seen, { status, headers }),
    onBody: (chunk) => (seen.body += chunk.toString("latin1")),
  });
  const edges = [0, ...cuts.map((cut) => cut % (text.length + 1)).sort((a, b) => a - b), text.length];
  for (let at = 1; at < edges.length; at++) parser.push(Buffer.from(text.slice(edges[at - 1], edges[at]), "latin1"));
  return { ...seen, isComplete: parser.isComplete, keepsAlive: parser.keepsAlive, endsAtClose: parser.endsAtClose };
}

test("a body comes out the same in each framing, wherever the packets are cut", () => {
  const piece = fc.string({ unit: fc.constantFrom("a", "0", "\r", "\n", "\xff"), minLength: 1, maxLength: 40 });
  fc.assert(
    fc.property(fc.array(piece, { maxLength: 5 }), fc.array(fc.nat()), (pieces, cuts) => {
      const body = pieces.join("");
      const head =
        "HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 201 Created\r\nSet-Cookie: a\r\nSet-Cookie: b\r\nKeep-Alive: 5\r\n";
      const chunks = pieces.map((one) => `${one.length.toString(16)};x=y\r\n${one}\r\n`).join("");
      const whole = { status: 201, body, isComplete: true, keepsAlive: true };
      expect(parse(`${head}Content-Length: ${body.length}\r\n\r\n${body}`, { cuts })).toMatchObject(whole);
      expect(parse(`${head}Transfer-Encoding: chunked\r\n\r\n${chunks}0\r\nA: b\r\n\r\n`, { cuts })).toMatchObject({
        ...whole,
        headers: ["Set-Cookie", "a", "Set-Cookie", "b"],
      });
      expect(parse(`${head}\r\n${body}`, { cuts })).toMatchObject({ body, endsAtClose: true, keepsAlive: false });
    }),
  );
});

test.for([
  ["HEAD", "HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\n", true],
  ["GET", "HTTP/1.1 204 No Content\r\n\r\n", true],
  ["GET", "HTTP/1.1 304\nContent-Length: 9\n\n", true],
  ["GET", "HTTP/1.0 200 OK\r\nContent-Length: 0\r\n\r\n", false],
  ["GET", "HTTP/1.1 200 OK\r\nConnection: Close\r\nContent-Length: 0\r\n\r\n", false],
])("the reply to %s %j is whole without a body", ([method, text, keepsAlive]) => {
  expect(parse(text, { method })).toMatchObject({ isComplete: true, body: "", keepsAlive });
});

test.for([
  ["Content-Length: -1\r\n\r\n", "invalid Content-Length"],
  ["Content-Length: 1e3\r\n\r\n", "invalid Content-Length"],
  ["no colon\r\n\r\n", "has no name"],
  [`A: ${"b".repeat(70_000)}`, "larger than"],
  ["Transfer-Encoding: chunked\r\n\r\n-1\r\n", "has no size"],
  ["Transfer-Encoding: chunked\r\n\r\n1\r\nab\r\n", "longer than it said"],
])("a malformed reply is refused with its cause (%#)", ([rest, cause]) => {
  expect(() => parse(`HTTP/1.1 200 OK\r\n${rest}`)).toThrow(cause);
});
