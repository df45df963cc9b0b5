import { expect, test } from "vitest";
import { listen, startBroker } from "./support.js";

test("Mosquitto reads messages on both sides of each length at which the header grows", async (context) => {
  const client = await listen(await startBroker(context, "Mosquitto"), "straße/#");
  const sizes = [128, 16_384].flatMap((edge) => Array.from({ length: 40 }, (_, less) => edge - less));
  const sent = sizes.map((size) => ({ topic: "straße/車", message: { text: "é".padEnd(size, "x") } }));
  for (const { topic, message } of sent) client.publish(topic, message);
  await expect.poll(() => client.heard).toEqual(sent);
});
