// Hosts for the playbooks. Each has its own mount, UTS and network namespaces, in which this machine's files are
// read-only and its /etc, /var, /run, /opt, /tmp and homes are hidden. A stand-in for ssh reaches these and no others.
import { once } from "node:events";
import { cpSync, existsSync, mkdirSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { buildSync } from "esbuild";
import { execa, execaSync } from "execa";
import { onTestFinished } from "vitest";
import { stringify } from "yaml";
import { scratch } from "../../support/files.js";
import { needProgram } from "../../support/needs.js";
import { KEY } from "../cluster/support.js";

const MANAGER = "192.0.2.10";
const PACKAGE = ["ansible", "dist", "functions", "stack", "Dockerfile", "docker-compose.yml", "package.json"];

const BOOT = `
  world=$1 root=$2
  hostname "$3"
  ip link set lo up
  mkdir -p "$root/etc" "$root/var/lib" "$root/run" "$root/opt" "$root/tmp" "$root/root" "$root/home"
  cp -a /etc/passwd /etc/group /etc/alternatives /etc/ld.so.cache "$root/etc"
  mount --bind "$world/shared" /mnt
  mount --bind "$4" /mnt/docker-client
  mount --bind "$5" /mnt/node
  cd "$root"
  ln -s /run var/run
  for name in etc var opt root home run tmp; do mount -n --no-canonicalize --bind $name /$name; done
  mount -n -o remount,bind,ro /
  echo ready
  exec cat`;

// Ansible ends its arguments with the host and the command. A dead host's id may have gone to a process of this machine.
const SSH = `#!/bin/bash
host=\${@: -2:1}
pid=$(cat "$(dirname "$0")/pids/$host" 2>/dev/null) && [ "/proc/$pid/root/mnt" -ef "$(dirname "$0")/shared" ] ||
  { echo "ssh: connect to host $host: No route to host" >&2; exit 255; }
exec nsenter -t "$pid" -m -u -n env -i HOME=/root PATH=/mnt/bin:/usr/bin:/bin sh -c "\${@: -1}"
`;

function needNamespaces(context) {
  if (process.getuid() === 0 && !execaSync("unshare", ["-mun", "true"], { reject: false }).failed) return;
  console.warn(`skipped "${context.task.name}": needs root, and the right to make namespaces`);
  context.skip();
}

/** A copy of the package, and a world with these hosts switched on. */
export async function makeWorld(context, names) {
  const ansible = needProgram(context, "ansible-playbook");
  const client = realpathSync(needProgram(context, "docker"));
  needProgram(context, "ip");
  needNamespaces(context);

  const world = scratch({ "shared/docker-client": "", "shared/node": "", "shared/bin/sudo": "", "pids/.keep": "" });
  const path = (...parts) => join(world, ...parts);
  const program = (name, text) => {
    rmSync(path(name), { force: true });
    writeFileSync(path(name), text, { mode: 0o755 });
  };
  program("ssh", SSH);
  program("shared/bin/sudo", '#!/bin/sh\nwhile [ "$1" != /bin/sh ]; do shift; done\nexec "$@"\n');
  program(
    "shared/bin/docker",
    '#!/bin/sh\n[ "$1" != run ] || exec /mnt/node /mnt/docker.cjs "$@"\nexec flock /mnt/lock /mnt/node /mnt/docker.cjs "$@"\n',
  );
  const standIn = { entryPoints: ["test/setup/provision/docker-stand-in.js"], outfile: path("shared/docker.cjs") };
  buildSync({ ...standIn, bundle: true, platform: "node" });
  for (const name of PACKAGE) cpSync(name, path("package", name), { recursive: true });

  const addressOf = (name) => (name === "manager" ? MANAGER : `${name}.local`);
  const read = (...parts) => readFileSync(path(...parts), "utf8");
  const run = (file, args) =>
    execa(file, args, {
      cwd: world,
      all: true,
      reject: false,
      stdin: "ignore",
      cancelSignal: context.signal,
      env: {
        HOME: path("home"),
        LC_ALL: "C.UTF-8",
        ANSIBLE_SSH_EXECUTABLE: path("ssh"),
        ANSIBLE_SSH_TRANSFER_METHOD: "piped",
        ANSIBLE_REMOTE_TMP: "/tmp",
        ANSIBLE_SKIP_TAGS: "engine",
        ANSIBLE_NOCOLOR: "1",
      },
    });
  const editPackage = (name, edit) => writeFileSync(path("package", name), edit(read("package", name)));
  editPackage("ansible/roles/fuzzyscale/defaults/main.yml", (text) =>
    text.replace(/interval: \d+/, "interval: 0").replace(/tries: \d+/g, "tries: 3"),
  );

  /** Starts a host with a blank card. */
  async function boot(name) {
    const root = path("hosts", name);
    if (existsSync(root)) rmSync(root, { recursive: true });
    mkdirSync(root, { recursive: true });
    const host = execa("unshare", ["-mun", "sh", "-ec", BOOT, "boot", world, root, name, client, process.execPath]);
    onTestFinished(async () => {
      host.stdin.end();
      await host;
    });
    await Promise.race([once(host.stdout, "data"), host]);
    writeFileSync(path("pids", addressOf(name)), String(host.pid));
  }
  await Promise.all(names.map(boot));

  const swarm = () => JSON.parse(read("shared/swarm.json"));
  return {
    path,
    read,
    boot,
    swarm,
    editPackage,
    program,
    editSwarm(edit) {
      const state = swarm();
      edit(state);
      writeFileSync(path("shared/swarm.json"), JSON.stringify(state));
    },
    setEngine(name, engine) {
      mkdirSync(path("hosts", name, "var/lib/docker"), { recursive: true });
      const file = path("hosts", name, "var/lib/docker/engine.json");
      const before = existsSync(file) ? JSON.parse(readFileSync(file, "utf8")) : { id: "", images: [] };
      writeFileSync(file, JSON.stringify({ ...before, ...engine }));
    },
    engine: (name) => JSON.parse(read("hosts", name, "var/lib/docker/engine.json")),
    on: (name, command) => run(path("ssh"), [addressOf(name), command]),
    cluster: (...args) => run(process.execPath, [path("package/dist/cli.js"), "cluster", ...args]),
    playbook: (...args) => run(ansible, args),
    describe(workers, more = {}) {
      const nodes = [{ name: "manager", role: "manager", address: MANAGER }, ...workers.map((name) => ({ name }))];
      const network = { subnet: "192.0.2.0/24", gateway: "192.0.2.1" };
      writeFileSync(
        path("cluster.yml"),
        stringify({ version: 1, user: "ops", sshKeys: [KEY], network, nodes, ...more }),
      );
    },
  };
}
