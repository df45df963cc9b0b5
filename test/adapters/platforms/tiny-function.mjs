// A function for the tests. It keeps a diary in the folder `dir`, and waits on files there when told to.
import { spawn } from "node:child_process";
import { appendFileSync, existsSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";

const { dir, port, host, readyWhen, exitWhen, helper } = process.env;
const record = (event, pid = process.pid) => appendFileSync(join(dir, "diary"), `${event} ${pid}\n`);

async function until(file) {
  while (file && !existsSync(join(dir, file))) await sleep(10);
}

process.on("SIGINT", () => record("SIGINT"));
process.on("SIGTERM", async () => {
  record("SIGTERM");
  await until(exitWhen);
  process.exit(0);
});
if (helper) record("helper", spawn("sleep", ["60"], { stdio: "inherit" }).pid);

createServer(async (request, response) => {
  const { url, method, headers } = request;
  if (url === "/_/health") return response.writeHead(!readyWhen || existsSync(join(dir, readyWhen)) ? 200 : 503).end();
  if (url === "/crash") return process.stderr.write(`${"noise\n".repeat(5000)}out of cheese\n`, () => process.exit(3));
  if (url.startsWith("/wait/")) await sleep(Number(url.slice("/wait/".length)));
  if (url === "/hold") {
    record("holding");
    await until("release");
  }
  const reply = { pid: process.pid, url, method, headers, body: await text(request), env: process.env };
  response.writeHead(url === "/busy" ? 429 : 200, { "x-from": "tiny" }).end(JSON.stringify(reply));
}).listen(Number(port), host, () => record("listening"));
