// Sends alerts to the webhook and the MQTT topic of `notify`. Nothing queues: a receiver that was away hears how things
// stand once it is back.
import { randomUUID } from "node:crypto";
import type { NotifySettings } from "../../config/notify.ts";
import { pause, withDeadline } from "../../util/async.ts";
import { Failure, messageOf } from "../../util/errors.ts";
import { exchange } from "../../util/http-client.ts";
import { monotonicSeconds, SYSTEM_CLOCK } from "../../util/time.ts";
import { shownUrl } from "../../util/url.ts";
import type { Context } from "../context.ts";
import type { Health } from "../status.ts";
import { type Alerts, alertsIn, Debouncer, type Message, newsOf } from "./alerts.ts";

const TIMEOUT = 10;

async function post({ webhook }: NotifySettings, body: Message, { stopping }: Context): Promise<void> {
  if (!webhook) return;
  const { status } = await withDeadline(TIMEOUT, stopping, (signal) =>
    exchange("the webhook", webhook, { method: "POST", body, signal }),
  );
  if (status >= 300)
    throw new Failure(`the webhook at ${shownUrl(webhook.url)} answered HTTP ${status}; check \`notify.webhook\``);
}

/** Alerts are rare, so the client is loaded and connected only for them. */
async function publish({ mqtt }: NotifySettings, message: Message, { log }: Context): Promise<void> {
  if (!mqtt) return;
  const { connect } = await import("../../adapters/mqtt/connection.ts");
  const connection = await connect(mqtt, { clientId: `fuzzyscale-${randomUUID()}`, log });
  try {
    if (!connection.publish(mqtt.topic, message) || !(await connection.answers(TIMEOUT)))
      throw new Failure(`the broker at ${mqtt.url} did not take an alert; check \`notify.mqtt\``);
  } finally {
    await connection.close();
  }
}

const SENDERS = { webhook: post, mqtt: publish };

/** A receiver gets one message in each `notify.after` at most, failed ones included. */
async function keepTelling(context: Context, health: Health, receiver: keyof typeof SENDERS): Promise<void> {
  const { faults, dryRun, stopping } = context;
  const source = `notify.${receiver}`;
  const debouncer = new Debouncer();
  let told: Alerts = new Map();
  let sentAt = -Infinity;
  for (; !stopping.aborted; await pause(context.config.interval, stopping)) {
    const { notify } = context.config;
    const now = monotonicSeconds();
    if (!notify?.[receiver]) {
      faults.set(source);
      continue;
    }
    debouncer.update(alertsIn({ ...health.status(), faults: faults.current(source) }), now, notify.after);
    const message = newsOf(told, debouncer.firing, { time: SYSTEM_CLOCK.wall(), dryRun });
    if (!message) faults.set(source);
    if (!message || now - sentAt < notify.after) continue;
    sentAt = now;
    try {
      await SENDERS[receiver](notify, message, context);
      told = new Map(debouncer.firing);
      faults.set(source);
    } catch (error) {
      if (!stopping.aborted) faults.set(source, messageOf(error));
    }
  }
}

export async function keepNotifying(context: Context, health: Health): Promise<void> {
  await Promise.all([keepTelling(context, health, "webhook"), keepTelling(context, health, "mqtt")]);
}
