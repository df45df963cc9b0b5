// Publishing at QoS 0 keeps no state, so it can go round the library, which takes six writes for each message.
import type { Socket } from "node:net";

const PUBLISH = 0x30;

/** MQTT 3.1.1, section 3.3: the type, the remaining length in groups of 7 bits, the topic's length, topic, payload. */
export function publishPacket(topic: string, payload: string): Buffer {
  const topicBytes = Buffer.byteLength(topic);
  const remaining = 2 + topicBytes + Buffer.byteLength(payload);
  const header = [PUBLISH];
  for (let rest = remaining; rest > 0; rest >>= 7) header.push((rest & 0x7f) | (rest > 0x7f ? 0x80 : 0));
  const packet = Buffer.allocUnsafe(header.length + remaining);
  packet.set(header);
  const start = packet.writeUInt16BE(topicBytes, header.length);
  packet.write(topic, start);
  packet.write(payload, start + topicBytes);
  return packet;
}

/** What is written in one turn of the event loop leaves in one system call. */
export function writeSoon(socket: Socket, packet: Buffer): void {
  if (socket.writableCorked === 0) {
    socket.cork();
    setImmediate(() => socket.uncork());
  }
  socket.write(packet);
}
