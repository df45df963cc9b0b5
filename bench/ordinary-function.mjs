// A function that waits `seconds` for each call, and answers 429 while it has `slots` calls already. With `inTurn` it
// serves one call at a time, and the others wait.
import { createServer } from "node:http";

const [seconds, slots, inTurn] = process.argv.slice(2).map(Number);
let [busy, freeAt] = [0, 0];

const server = createServer((_, response) => {
  if (busy >= slots) return response.writeHead(429).end();
  busy++;
  const now = performance.now();
  freeAt = (inTurn ? Math.max(now, freeAt) : now) + 1000 * seconds;
  setTimeout(() => {
    busy--;
    response.end();
  }, freeAt - now);
}).listen(0, "127.0.0.1", () => process.send(server.address().port));

// The gateway lets go of a replica that is no longer wanted, which then ends its calls.
process.on("disconnect", () => server.close());
