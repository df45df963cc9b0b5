import { type Subnet, subnetText } from "./ipv4.ts";

export interface Starter {
  readonly sshKey: string;
  readonly subnet: Subnet;
  readonly gateway: string;
  readonly managerAddress: string;
  readonly workers: number;
}

/** A cluster file to start from, with what is optional in comments. */
export function starterFile({ sshKey, subnet, gateway, managerAddress, workers }: Starter): string {
  const workerLines = Array.from({ length: workers }, (_, i) => `  - name: worker-${i + 1}\n`).join("");
  return `# The nodes' cloud-init files and the Ansible inventory both come from this file.
version: 1

# The account on every node. It has sudo, and logs in with these keys only.
user: ops
sshKeys:
  - ${JSON.stringify(sshKey)}

timezone: UTC

network:
  subnet: ${subnetText(subnet)}
  gateway: ${gateway}
  # wifi:
  #   name: My network
  #   country: DE
  #   passphrase: { file: wifi-passphrase }

# A node without an address asks DHCP, and answers as NAME.local.
nodes:
  - name: manager
    role: manager
    address: ${managerAddress}
${workerLines}
# mqtt:
#   users:
#     - name: camera-1
#       publish: [cameras/camera-1/#]
#       subscribe: [cameras/commands]
`;
}
