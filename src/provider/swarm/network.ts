// The overlay network that the provider shares with the functions.
import { BlockList, isIPv4 } from "node:net";
import { networkInterfaces } from "node:os";
import { HttpError } from "../../util/http-server.ts";
import type { Docker, Task } from "./docker.ts";

const LABEL = "openfaas";

/** A swarm may have several labelled networks, such as one that an older stack left behind. */
function isJoined(cidr = ""): boolean {
  const [address = "", bits] = cidr.split("/");
  if (!isIPv4(address)) return false;
  const subnet = new BlockList();
  subnet.addSubnet(address, Number(bits));
  return Object.values(networkInterfaces()).some((list) => list?.some((own) => subnet.check(own.address)));
}

export async function functionNetwork(docker: Docker): Promise<string> {
  const networks = await docker.networks(`${LABEL}=true`);
  const network = networks.find(({ IPAM }) => IPAM?.Config?.some(({ Subnet }) => isJoined(Subnet))) ?? networks[0];
  if (network) return network.Id;
  throw new HttpError(
    500,
    `no overlay network has the label ${LABEL}=true; give it to the one that the provider is on`,
  );
}

/** Null for a task that is on no network of ours. */
export function addressOf({ NetworksAttachments }: Task): string | null {
  const attachments = NetworksAttachments ?? [];
  const attachment =
    attachments.find(({ Addresses }) => isJoined(Addresses?.[0])) ??
    attachments.find(({ Network }) => Network.Spec.Labels?.[LABEL] === "true");
  return attachment?.Addresses?.[0]?.split("/")[0] ?? null;
}
