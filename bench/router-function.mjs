// A function that serves one request at a time, for as many milliseconds as its path says, and answers with its port.
import { createServer } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";

const { port, host } = process.env;
let last = Promise.resolve();

createServer((request, response) => {
  if (request.url === "/_/health") return response.end();
  last = last.then(() => sleep(Number(request.url.slice(1)))).then(() => response.end(port));
}).listen(Number(port), host);
