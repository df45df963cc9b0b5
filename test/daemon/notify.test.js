import { json } from "node:stream/consumers";
import { expect, test } from "vitest";
import { listen, startBroker } from "../adapters/mqtt/support.js";
import { scratch } from "../support/files.js";
import { server } from "../support/servers.js";
import { fakeCluster, runDaemon, target } from "./support.js";

test("a webhook and a topic hear of a fault and of its end, and a webhook that was away hears later", async (context) => {
  const [cluster, broker] = [await fakeCluster({ down: ["/system/"] }), await startBroker(context)];
  const published = await listen(broker, "fuzzyscale/alerts");
  const webhook = { status: 500, posted: [] };
  const { url } = await server(async (request, response) => {
    const message = await json(request);
    if (webhook.status === 200) webhook.posted.push({ ...message, path: request.url });
    response.writeHead(webhook.status).end();
  });
  const notify = { after: "200ms", webhook: { url: `${url}/hooks/s3cret-key` }, mqtt: { url: broker.url } };
  const daemon = await runDaemon(scratch(), { ...cluster.config, targets: [target("app")], notify });
  const statesIn = (messages) =>
    messages.flatMap(({ alerts }) => alerts).flatMap(({ text, state }) => (/OpenFaaS/.test(text) ? state : []));
  await expect.poll(() => daemon.said(/the webhook at .* answered HTTP 500/)).toHaveLength(1);
  webhook.status = 200;
  await expect.poll(() => statesIn(webhook.posted)).toEqual(["firing"]);
  cluster.down = [];
  await expect.poll(() => statesIn(webhook.posted)).toEqual(["firing", "resolved"]);
  await expect.poll(() => statesIn(published.heard.map(({ message }) => message))).toEqual(["firing", "resolved"]);
  expect(webhook.posted[0].path).toBe("/hooks/s3cret-key");
  expect(JSON.stringify([daemon.log, published.heard])).not.toContain("s3cret");
  await daemon.stop();
});
