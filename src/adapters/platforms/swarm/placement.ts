// Which nodes Swarm's scheduler may choose for a service.
import { BlockList, isIP } from "node:net";
import * as z from "zod";

const text = z.string().optional();
const labels = z.record(z.string(), z.string()).nullish();
const platformSchema = z.object({ Architecture: text, OS: text });

export const placementSchema = z.object({
  Constraints: z.array(z.string()).nullish(),
  /** Those that the image was built for. */
  Platforms: z.array(platformSchema).nullish(),
});

/** What a placement can ask of a node. */
export const traitsSchema = z.object({
  ID: z.string(),
  Spec: z.object({ Role: text, Labels: labels }).optional(),
  Description: z
    .object({ Hostname: text, Platform: platformSchema.optional(), Engine: z.object({ Labels: labels }).optional() })
    .optional(),
  Status: z.object({ Addr: text }),
});

export type Placement = z.infer<typeof placementSchema>;
export type Traits = z.infer<typeof traitsSchema>;

const ARCHITECTURES = new Map([
  ["x86_64", "amd64"],
  ["aarch64", "arm64"],
]);

/** What the node lacks is empty. Null for a key that Swarm does not know. Only a label's own name has a case. */
function traitOf({ ID, Spec, Description }: Traits, key: string): string | null {
  const [, owner, label] = /^(node|engine)\.labels\.(.+)$/i.exec(key) ?? [];
  if (owner && label) {
    const all = owner.toLowerCase() === "node" ? Spec?.Labels : Description?.Engine?.Labels;
    return new Map(Object.entries(all ?? {})).get(label) ?? "";
  }
  const traits = new Map([
    ["node.id", ID],
    ["node.hostname", Description?.Hostname ?? ""],
    ["node.role", Spec?.Role ?? ""],
    ["node.platform.os", Description?.Platform?.OS ?? ""],
    ["node.platform.arch", Description?.Platform?.Architecture ?? ""],
  ]);
  return traits.get(key.toLowerCase()) ?? null;
}

/** Null if `range` is neither an address nor a subnet. */
function isWithin(address: string, range: string): boolean | null {
  const [, base = "", bits] = /^([^/]+)(?:\/(\d+))?$/.exec(range) ?? [];
  const longest = isIP(base) === 6 ? 128 : 32;
  const prefix = Number(bits ?? longest);
  if (!isIP(base) || prefix > longest) return null;
  const familyOf = (ip: string): "ipv4" | "ipv6" => (isIP(ip) === 6 ? "ipv6" : "ipv4");
  const subnet = new BlockList();
  subnet.addSubnet(base, prefix, familyOf(base));
  return subnet.check(address, familyOf(address));
}

/** No node meets a constraint that makes no sense, be it one of `==` or of `!=`. */
function meets(node: Traits, constraint: string): boolean {
  const [key = "", operator, value = ""] = constraint.split(/(==|!=)/).map((part) => part.trim());
  if (key.toLowerCase() === "node.ip") return isWithin(node.Status.Addr ?? "", value) === (operator === "==");
  const trait = traitOf(node, key);
  return trait !== null && (trait.toLowerCase() === value.toLowerCase()) === (operator === "==");
}

export function allows({ Constraints, Platforms }: Placement, node: Traits): boolean {
  const own = node.Description?.Platform;
  const usual = (architecture = ""): string => ARCHITECTURES.get(architecture) ?? architecture;
  const runs = ({ Architecture, OS }: z.infer<typeof platformSchema>): boolean =>
    (!Architecture || usual(Architecture) === usual(own?.Architecture)) && (!OS || OS === own?.OS);
  return (Constraints ?? []).every((one) => meets(node, one)) && (!Platforms?.length || Platforms.some(runs));
}
