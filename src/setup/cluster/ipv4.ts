import { isIPv4 } from "node:net";

export interface Subnet {
  /** The network's own address, such as 192.168.1.0. */
  readonly address: string;
  readonly prefix: number;
}

const numberOf = (address: string): number => address.split(".").reduce((sum, part) => sum * 256 + Number(part), 0);
const addressOf = (value: number): string => [24, 16, 8, 0].map((shift) => (value >>> shift) & 255).join(".");
const sizeOf = (prefix: number): number => 2 ** (32 - prefix);

/** Loopback, multicast and 0.x.x.x are addresses too, but no machine on a network has one. */
export function parseIpv4(text: string): string | null {
  const first = Number.parseInt(text, 10);
  return isIPv4(text) && first > 0 && first !== 127 && first < 224 ? text : null;
}

/** Reads 192.168.1.50/24 as that address and the subnet around it. */
export function parseCidr(text: string): { address: string; subnet: Subnet } | null {
  const [, address = "", length] = /^(.*)\/(\d\d?)$/.exec(text) ?? [];
  const prefix = Number(length);
  if (parseIpv4(address) === null || prefix < 8 || prefix > 30) return null;
  const value = numberOf(address);
  return { address, subnet: { address: addressOf(value - (value % sizeOf(prefix))), prefix } };
}

export function subnetText({ address, prefix }: Subnet): string {
  return `${address}/${prefix}`;
}

/** Why no machine in `subnet` can have this address, or null if one can. */
export function addressProblem(address: string, subnet: Subnet): string | null {
  const start = numberOf(subnet.address);
  const [first, last] = [start + 1, start + sizeOf(subnet.prefix) - 2];
  if (numberOf(address) >= first && numberOf(address) <= last) return null;
  return `${address} is outside ${subnetText(subnet)}, whose machines have ${addressOf(first)} to ${addressOf(last)}`;
}
