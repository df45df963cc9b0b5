// The MQTT broker: its logins, its ACL, and the agents' reports that pass through it.
import { randomBytes } from "node:crypto";
import { MAX_NODES, NODE_TOPICS, type NodeReport, parseNodeReport } from "../../adapters/agent/report.ts";
import type { Broker } from "../../adapters/mqtt/broker.ts";
import { type Connection, type ConnectionOptions, connect } from "../../adapters/mqtt/connection.ts";
import { fieldsOf, Malformed } from "../../adapters/mqtt/messages.ts";
import { pause } from "../../util/async.ts";
import { Failure } from "../../util/errors.ts";
import { countOf, formatDuration, quote } from "../../util/format.ts";
import { finding, hasValue, type Outcome, ok, type Probe, probe, requireAnswer, skipUnless } from "./check.ts";
import type { PrometheusFacts } from "./monitor.ts";

export interface Session {
  readonly user: string | null;
  /** Whether a message on a topic that nothing uses came back. */
  readonly echoed: boolean;
  /** The last report of each node that was heard within `listened` seconds. */
  readonly reports: ReadonlyMap<string, NodeReport>;
  readonly listened: number;
}

export interface BrokerFacts {
  readonly admitsAnonymous: Probe<boolean>;
  readonly session: Probe<Session>;
}

const ECHO_SECONDS = 2;
const SILENT = { info() {}, warn() {} };

/** An id that is in use would throw its owner off the broker. */
const freshId = (): string => `doctor-${randomBytes(6).toString("hex")}`;

/** Null if the broker refuses `what` outright. */
function unlessRefused(
  what: "login" | "subscription",
  broker: Broker,
  wait: number,
  subscription?: ConnectionOptions["subscription"],
): Promise<Connection | null> {
  return connect(broker, { clientId: freshId(), log: SILENT, connectSeconds: wait, subscription }).catch(
    (error: unknown) => {
      if (error instanceof Failure && error.message.includes(`refused the ${what}`)) return null;
      throw error;
    },
  );
}

async function admitsAnonymous({ url }: Broker, wait: number): Promise<boolean> {
  const connection = await unlessRefused("login", { url }, wait);
  await connection?.close();
  return connection !== null;
}

/** Mosquitto grants a denied subscription and drops a denied message without a word, so only an echo proves a right. */
async function echoes(broker: Broker, wait: number): Promise<boolean> {
  const topic = `fuzzyscale/doctor/${freshId()}`;
  const echo = new AbortController();
  const connection = await unlessRefused("subscription", broker, wait, {
    filters: [topic],
    receive: () => echo.abort(),
  });
  if (!connection) return false;
  connection.publish(topic, {});
  await pause(Math.min(wait, ECHO_SECONDS), echo.signal);
  await connection.close();
  return echo.signal.aborted;
}

async function hearAgents(broker: Broker, wait: number, seconds: number): Promise<Map<string, NodeReport>> {
  const reports = new Map<string, NodeReport>();
  const receive = (topic: string, payload: Buffer): void => {
    const node = NODE_TOPICS.idIn(topic);
    if (node === null || (reports.size >= MAX_NODES && !reports.has(node))) return;
    try {
      reports.set(node, parseNodeReport(fieldsOf(JSON.parse(payload.toString()), "a report")));
    } catch (error) {
      // The metrics function drops such a message too, so its node counts as silent.
      if (!(error instanceof SyntaxError || error instanceof Malformed)) throw error;
    }
  };
  const connection = await unlessRefused("subscription", broker, wait, { filters: [NODE_TOPICS.filter], receive });
  if (!connection) return reports;
  await pause(seconds);
  await connection.close();
  return reports;
}

/** One connection after the other, because a broker may allow a user only one. Each has its own time limit. */
async function openSession(broker: Broker, wait: number, listened: number): Promise<Session> {
  const echoed = await echoes(broker, wait);
  return { user: broker.user ?? null, echoed, reports: await hearAgents(broker, wait, listened), listened };
}

export async function gatherBroker(broker: Broker | undefined, wait: number, listen: number): Promise<BrokerFacts> {
  if (!broker) return { admitsAnonymous: { needs: "--broker" }, session: { needs: "--broker" } };
  const [anonymous, session] = await Promise.all([
    probe("the broker", wait, () => admitsAnonymous(broker, wait)),
    probe("the broker", wait, () => openSession(broker, wait, listen)),
  ]);
  // A broker that asks for a login which we were not given is as it should be.
  const lacksLogin = broker.user === undefined && anonymous.value === false && !hasValue(session);
  return { admitsAnonymous: anonymous, session: lacksLogin ? { needs: "--user and --password-file" } : session };
}

interface Facts {
  readonly broker: BrokerFacts;
  readonly prometheus: PrometheusFacts;
}

const nameOf = (user: string | null): string => (user === null ? "an anonymous client" : `the user ${quote(user)}`);

export function brokerLogin({ broker }: Facts): Outcome[] {
  return requireAnswer(broker.session, ({ user }) => [ok(`the broker admits ${nameOf(user)}`)]);
}

export function anonymousAccess({ broker }: Facts): Outcome[] {
  return skipUnless(broker.admitsAnonymous, (admitted) => [
    admitted
      ? finding("the broker admits clients without a login", "set allow_anonymous false and a password_file")
      : ok("the broker refuses clients without a login"),
  ]);
}

export function brokerAcl({ broker, prometheus }: Facts): Outcome[] {
  return skipUnless(broker.session, ({ user, echoed, reports, listened }) => {
    const confinement = echoed
      ? finding(
          `${nameOf(user)} can publish and read on a topic that nothing uses, so no ACL confines it`,
          "set an acl_file that lists each user's topics, or, if this user is meant to do anything, check with another",
        )
      : ok(`${nameOf(user)} is kept from a topic that nothing uses; other users' rights cannot be seen`);
    // The agents may be down. Only if Prometheus has their reports is the ACL to blame.
    const reporting = (prometheus.nodes.value ?? []).filter(({ up }) => up).length;
    if (reports.size > 0 || reporting === 0) return [confinement];
    const unreadable = finding(
      `${nameOf(user)} heard no report in ${formatDuration(listened)}, though Prometheus has ${countOf(reporting, "node")} reporting`,
      `allow it \`topic read ${NODE_TOPICS.filter}\`, or give a --wait above the agents' interval`,
    );
    return [confinement, unreadable];
  });
}
