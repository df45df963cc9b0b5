// A function that serves `concurrency` requests at once and queues the rest. Service is lognormal, with cv 0.5.
import { createServer } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";

const { port, host, concurrency, service_time: mean } = process.env;
const SIGMA = Math.sqrt(Math.log(1.25));
const waiting = [];
let free = Number(concurrency);

createServer(async (request, response) => {
  if (request.url === "/_/health") return response.end();
  if (free > 0) free--;
  else await new Promise((resolve) => waiting.push(resolve));
  const normal = Math.sqrt(-2 * Math.log(1 - Math.random())) * Math.cos(2 * Math.PI * Math.random());
  await sleep(1000 * Number(mean) * Math.exp(SIGMA * normal - SIGMA ** 2 / 2));
  response.end();
  if (waiting.length > 0) waiting.shift()();
  else free++;
}).listen(Number(port), host);
