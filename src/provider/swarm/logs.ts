// A service's log, as OpenFaaS's lines.
import type { LogLine, LogQuery } from "../backend.ts";
import type { Docker, Service } from "./docker.ts";

const HEADER_BYTES = 8;
const LINE = /^(\S+) \S*?com\.docker\.swarm\.task\.id=(\w+)\S* (.*?)\r?\n?$/s;

/** Each of the engine's frames is one line, after a header that ends in its length. */
async function* framesOf(stream: AsyncIterable<Buffer>): AsyncGenerator<string> {
  let rest = Buffer.alloc(0);
  for await (const chunk of stream) {
    rest = Buffer.concat([rest, chunk]);
    while (rest.length >= HEADER_BYTES) {
      const end = HEADER_BYTES + rest.readUInt32BE(4);
      if (rest.length < end) break;
      yield rest.toString("utf8", HEADER_BYTES, end);
      rest = rest.subarray(end);
    }
  }
}

async function* linesOf(stream: AsyncIterable<Buffer>): AsyncGenerator<LogLine> {
  for await (const frame of framesOf(stream)) {
    // What has another form is the engine's own word, such as that a node does not answer.
    const [, timestamp = new Date().toISOString(), instance = "swarm", text = frame.trim()] = LINE.exec(frame) ?? [];
    yield { instance, timestamp, text };
  }
}

/** `tail` counts for each replica. */
export async function readLogs(
  docker: Docker,
  service: Service,
  { since, tail, follow }: LogQuery,
  signal: AbortSignal,
): Promise<AsyncIterable<LogLine>> {
  const query = {
    ...{ stdout: "1", stderr: "1", timestamps: "1", details: "1" },
    ...{ follow: follow ? "1" : "0", tail: `${tail ?? "all"}` },
    ...(since && { since: `${Math.floor(since.getTime() / 1000)}` }),
  };
  return linesOf(await docker.logs(service, query, signal));
}
