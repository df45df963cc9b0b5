import { pbkdf2Sync } from "node:crypto";
import { InputError } from "../../util/errors.ts";
import { readSecret } from "../../util/secret.ts";
import type { ClusterNode, Network, Wifi } from "./cluster.ts";
import { pythonYaml } from "./python-yaml.ts";

/** The WPA key (IEEE 802.11i). It opens the network as the passphrase does, but a lost card doesn't tell the words. */
function wifiKey({ name, passphrase: source }: Wifi): string {
  const passphrase = readSecret(source);
  if (/^[0-9a-f]{64}$/i.test(passphrase)) return passphrase;
  const length = Buffer.byteLength(passphrase);
  // A byte order mark or a second line would give a key that silently opens nothing.
  if (length < 8 || length > 63 || /[\p{Cc}\ufeff]/u.test(passphrase)) {
    const place = "env" in source ? `the environment variable ${source.env}` : source.file;
    throw new InputError(
      `${place}: expected a Wi-Fi passphrase: one line of 8 to 63 characters, in UTF-8 with no byte order mark`,
    );
  }
  return pbkdf2Sync(passphrase, name, 4096, 32, "sha1").toString("hex");
}

function addressing({ subnet, gateway, dns }: Network, { address }: ClusterNode): object {
  if (address === undefined) return { dhcp4: true };
  return {
    dhcp4: false,
    addresses: [`${address}/${subnet.prefix}`],
    routes: [{ to: "0.0.0.0/0", via: gateway }],
    nameservers: { addresses: dns },
  };
}

/** The node's `network-config`, in netplan's format. */
export function networkConfig(network: Network, node: ClusterNode): string {
  const wifi = node.link === "wifi" ? network.wifi : undefined;
  const link = { ...addressing(network, node), optional: false };
  if (!wifi) return pythonYaml({ network: { version: 2, ethernets: { eth0: link } } });
  const wlan0 = {
    ...link,
    "regulatory-domain": wifi.country,
    "access-points": new Map([[wifi.name, { password: wifiKey(wifi) }]]),
  };
  // A cable still works, as the way in when the Wi-Fi does not.
  const eth0 = { dhcp4: true, optional: true };
  return pythonYaml({ network: { version: 2, ethernets: { eth0 }, wifis: { wlan0 } } });
}
