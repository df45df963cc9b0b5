import { once } from "node:events";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { type AddressInfo, createServer, type Socket } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Aedes, type AedesPublishPacket } from "aedes";
import { freePort } from "../../util/address.ts";
import { startServerProcess } from "../../util/processes.ts";
import type { RunningBroker } from "./broker.ts";

type Deliver = (packet: AedesPublishPacket, done: () => void) => void;

/** The members of a shared subscription, next in turn first, and the one ordinary subscription that feeds them. */
interface Group {
  readonly members: Deliver[];
  readonly deal: Deliver;
}

function sharedFilterOf(topic: string): string | undefined {
  return /^\$share\/[^/+#]+\/(.+)$/.exec(topic)?.[1];
}

function newGroup(): Group {
  const members: Deliver[] = [];
  const deal: Deliver = (packet, done) => {
    const member = members.shift();
    if (!member) return done();
    members.push(member);
    member(packet, done);
  };
  return { members, deal };
}

/** aedes with `$share/GROUP/filter` subscriptions, dealt round-robin as Mosquitto deals them. */
class SharingAedes extends Aedes {
  readonly #groups = new Map<string, Group>();

  override subscribe(topic: string, deliver: Deliver, done: () => void): void {
    const filter = sharedFilterOf(topic);
    if (filter === undefined) {
      super.subscribe(topic, deliver, done);
      return;
    }
    const group = this.#groups.get(topic) ?? newGroup();
    this.#groups.set(topic, group);
    if (group.members.push(deliver) === 1) super.subscribe(filter, group.deal, done);
    else setImmediate(done);
  }

  override unsubscribe(topic: string, deliver: Deliver, done: () => void = () => {}): void {
    const filter = sharedFilterOf(topic);
    const group = this.#groups.get(topic);
    if (filter === undefined || !group?.members.includes(deliver)) {
      super.unsubscribe(topic, deliver, done);
      return;
    }
    group.members.splice(group.members.indexOf(deliver), 1);
    if (group.members.length === 0) {
      this.#groups.delete(topic);
      super.unsubscribe(filter, group.deal, () => {});
    }
    // aedes writes a dealt message one turn of the event loop later. The confirmation must not overtake it.
    setImmediate(done);
  }
}

/** A broker inside this process, on loopback and without logins. By default it takes a free port. */
export async function startEmbeddedBroker({ port = 0 } = {}): Promise<RunningBroker> {
  const broker = new SharingAedes();
  const sockets = new Set<Socket>();
  const server = createServer({ noDelay: true }, (socket) => {
    sockets.add(socket.once("close", () => sockets.delete(socket)));
    broker.handle(socket);
  });
  await broker.listen();
  const close = async (): Promise<void> => {
    const closed = new Promise((resolve) => server.close(resolve));
    await new Promise<void>((resolve) => broker.close(resolve));
    // aedes closes only the clients that have logged in.
    for (const socket of sockets) socket.destroy();
    await closed;
  };
  try {
    await once(server.listen(port, "127.0.0.1"), "listening");
  } catch (error) {
    await close();
    throw error;
  }
  return { url: `mqtt://127.0.0.1:${(server.address() as AddressInfo).port}`, close };
}

export interface MosquittoOptions {
  /** By default a free one. */
  readonly port?: number;
  /** The lines of mosquitto.conf that say who may connect. By default anyone on this machine. */
  readonly access?: readonly string[];
}

/** Runs the installed Mosquitto on loopback. */
export async function startMosquitto(options: MosquittoOptions = {}): Promise<RunningBroker> {
  const { port = await freePort(), access = ["allow_anonymous true"] } = options;
  const directory = await mkdtemp(join(tmpdir(), "fuzzyscale-mosquitto-"));
  try {
    const config = join(directory, "mosquitto.conf");
    await writeFile(config, [`listener ${port} 127.0.0.1`, "set_tcp_nodelay true", ...access, ""].join("\n"));
    const close = await startServerProcess("mosquitto", ["-c", config], (stderr) => /version \S+ running/.test(stderr));
    return { url: `mqtt://127.0.0.1:${port}`, close };
  } finally {
    await rm(directory, { recursive: true, force: true });
  }
}
