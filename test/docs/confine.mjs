// Loaded into each command that the manual's test runs. Whatever its flags, its config or its defaults say, it can reach
// and serve only the addresses in OWN_ADDRESSES.
import { Server, Socket } from "node:net";

const own = JSON.parse(process.env.OWN_ADDRESSES);

function addressOf(...args) {
  const [first, second] = args.flat();
  if (typeof first === "object") return first.path || `${first.host}:${first.port}`;
  return Number.isNaN(Number(first)) ? first : `${second}:${first}`;
}

function confine(prototype, method, isAllowed) {
  const original = prototype[method];
  prototype[method] = function (...args) {
    const address = addressOf(...args);
    if (isAllowed(address)) return original.apply(this, args);
    console.error(`refused to ${method}: ${address} is not the test's own`);
    process.exit(99);
  };
}

// The daemon locks its state directory with an abstract socket.
const isLock = (address) => address.startsWith("\0");

confine(Socket.prototype, "connect", (address) => own.includes(address));
confine(Server.prototype, "listen", (address) => own.includes(address) || isLock(address));
