// A function that waits `seconds` for each call, and answers 429 while it has `slots` calls already.
import { createServer } from "node:http";

const [seconds, slots] = process.argv.slice(2).map(Number);
let busy = 0;

const server = createServer((_, response) => {
  if (busy >= slots) return response.writeHead(429).end();
  busy++;
  setTimeout(() => {
    busy--;
    response.end();
  }, 1000 * seconds);
}).listen(0, "127.0.0.1", () => process.send(server.address().port));

// The gateway lets go of a replica that is no longer wanted, which then ends its calls.
process.on("disconnect", () => server.close());
