import { pause } from "../../util/async.ts";
import type { Log } from "../../util/plain-log.ts";
import type { Broker } from "../mqtt/broker.ts";
import { keepConnected } from "../mqtt/connection.ts";
import type { Host } from "./host.ts";
import { NODE_TOPICS, type NodeReport, type Readings } from "./report.ts";
import { sensorsOf } from "./sensors.ts";
import { GLANCE_INTERVAL, Throttling } from "./throttling.ts";

export interface AgentOptions {
  readonly broker: Broker;
  readonly name: string;
  readonly interval: number;
  readonly host: Host;
  readonly signal: AbortSignal;
  readonly log: Log;
}

const OFFLINE: NodeReport = { online: false };

/** Faults that slow a node or void its limits without any other sign. Each is named once. */
const WARNINGS: readonly { applies(readings: Readings): boolean; readonly text: string }[] = [
  {
    applies: ({ throttle }) => throttle?.underVoltage === true,
    text: "under-voltage is slowing this node; check its power supply and cable",
  },
  {
    applies: ({ memoryCgroup }) => memoryCgroup === false,
    text:
      "the memory cgroup is off, so containers' memory reads as zero and their limits do nothing; " +
      "on a Pi, add cgroup_enable=memory to /boot/firmware/cmdline.txt and reboot",
  },
];

/** Reports until `signal` aborts. Readings taken while the broker is away are not kept. */
export async function runAgent({ broker, name, interval, host, signal, log }: AgentOptions): Promise<void> {
  const topic = NODE_TOPICS.of(name);
  // With a fixed id, a new connection replaces a broken one at once. The old will cannot then follow a new report.
  const connection = keepConnected(broker, { clientId: `agent-${name}`, log, will: { topic, message: OFFLINE } });
  log.info(`reporting to ${topic} at ${broker.url}`);
  const throttling = new Throttling(host);
  const glancing = setInterval(() => throttling.glance(), GLANCE_INTERVAL * 1000);
  const read = sensorsOf(host, throttling);
  const unreported = new Set(WARNINGS);
  while (!signal.aborted) {
    const readings = await read();
    const sent = connection.publish(topic, { online: true, interval, ...readings } satisfies NodeReport);
    for (const warning of unreported) {
      if (!warning.applies(readings)) continue;
      log.warn(warning.text);
      unreported.delete(warning);
    }
    // A node that has just started or come back should not stay unknown for a long interval.
    await pause(sent ? interval : Math.min(interval, 1), signal);
  }
  clearInterval(glancing);
  // A broker discards the will of a client that leaves in good order.
  connection.publish(topic, OFFLINE);
  await connection.close();
}
