// The least that a roundtrip through a broker can cost: mqtt.js with no parsing, no checks and no other subscriber.
//   node vehicles-echo.mjs echo URL
//   node vehicles-echo.mjs send URL RATE SECONDS BYTES
import { setTimeout as sleep } from "node:timers/promises";
import { connectAsync } from "mqtt";

const [role, url, ...numbers] = process.argv.slice(2);
const client = await connectAsync(url);
client.stream.setNoDelay(true);

if (role === "echo") {
  client.on("message", (_, payload) => client.publish("pong", payload));
  await client.subscribeAsync("ping");
  console.log("ready");
} else {
  const [rate, seconds, bytes] = numbers.map(Number);
  const roundtrips = [];
  client.on("message", (_, payload) => roundtrips.push((performance.now() - payload.readDoubleBE()) / 1000));
  await client.subscribeAsync("pong");
  const began = performance.now();
  for (let sent = 0; sent < rate * seconds; sent++) {
    const early = began + (1000 * sent) / rate - performance.now();
    if (early > 0) await sleep(early);
    const payload = Buffer.alloc(bytes);
    payload.writeDoubleBE(performance.now());
    client.publish("ping", payload);
  }
  await sleep(200);
  console.log(JSON.stringify(roundtrips));
  await client.endAsync();
}
