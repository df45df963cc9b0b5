// A cluster made of folders. The stand-in ssh hands the remote command line to a real sh, as sshd does.
import { chmodSync, existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { stringify } from "yaml";
import { PASSWORD } from "../../adapters/platforms/support.js";
import { fuzzyscale } from "../../support/cli.js";
import { scratch } from "../../support/files.js";
import { KEY } from "./support.js";

const PROGRAMS = {
  ssh: `
echo "$*" >> "$WORLD/command-lines"
case " $* " in *" -O exit "*) exit 0 ;; esac
while [ "$1" != -- ]; do shift; done
cd "$WORLD/$2" 2>/dev/null && [ ! -e off ] || { echo "ssh: No route to host" >&2; exit 255; }
exec sh -c "$(printf %s "$3" | sed "s|/var/lib/fuzzyscale|$PWD|g")"`,
  sudo: `shift; AS_ROOT=1 exec "$@"`,
  hostname: 'if [ "$1" = -I ]; then cat addresses; else echo pi-1; fi',
  dpkg: "cat architecture",
  "faas-cli": `
echo "$*" > faas-cli-call
name=$(echo "$4" | cut -d= -f2)
mkdir -p "build/$name" && { echo template; cat "$name"/*; } > "build/$name/Dockerfile"`,
  // An image is a file: its platform, its build arguments and its Dockerfile. Each working directory is an engine.
  docker: String.raw`
[ -e architecture ] && [ -z "$AS_ROOT" ] && { echo "permission denied" >&2; exit 1; }
mkdir -p images
file() { echo "images/$(echo "$1" | tr / _)"; }
case "$1 $2" in
  "service ls") cat services ;;
  "service ps") echo "t$$ $(cat task-error 2>/dev/null)" >> tasks; tac tasks ;;
  "service logs") echo "$*"; echo "from stderr" >&2; [ "$5" != --follow ] || exec sleep 20 ;;
  "ps --quiet") cat "containers/$(echo "$4" | cut -d= -f3)" 2>/dev/null || true ;;
  "service inspect" | "config inspect") cat "inspect/$3" ;;
  "exec --interactive")
    [ -e "ports/$3-$5-$6" ] || { echo "nc: bad address '$5'" >&2; exit 1; }
    exec "$NODE" "$WORLD/nc.cjs" "$(cat "ports/$3-$5-$6")" ;;
  "exec "*) [ "$3" = cat ] && cat "files$4" ;;
  "system dial-stdio") exec "$NODE" "$WORLD/nc.cjs" "$(cat engine)" ;;
  "build --platform")
    platform=$3 image=$(file "$5"); shift 5
    { echo "$platform"; while [ $# -gt 1 ]; do printf '%s\n' "$1"; shift; done; cat "$1/Dockerfile"; } > "$image"
    ! grep BROKEN "$image" >&2 ;;
  "image inspect") id=$(cksum < "$(file "$5")" | tr -d ' '); cp "$(file "$5")" "images/$id"; echo "$id" ;;
  "image ls") ls "$(file "$4")" 2>/dev/null || true ;;
  tag*) cp "images/$2" "$(file "$3")" ;;
  save*) echo "$2"; cat "$(file "$2")"; [ ! -e large ] || head -c 8000000 /dev/zero ;;
  load*) [ ! -e full ] || { echo "no space left on device" >&2; exit 1; }; read -r name; cat > "$(file "$name")" ;;
  "push --quiet")
    [ ! -e refusing ] || { echo "503 Service Unavailable" >&2; exit 1; }
    cp "$DOCKER_CONFIG/config.json" login; cp "$(file "$3")" "$WORLD/registry/images" ;;
  "manifest create") shift 4; for part; do cat "$WORLD/registry/$(file "$part")"; done > "$DOCKER_CONFIG/list" ;;
  "manifest push") cp "$DOCKER_CONFIG/list" "$WORLD/registry/$(file "$4")" ;;
  *) echo "unexpected: docker $*" >&2; exit 1 ;;
esac`,
};

const NC = `
const place = process.argv[2];
const socket = require("node:net").connect(Number(place) ? { host: "127.0.0.1", port: Number(place) } : { path: place });
socket.on("error", () => {});
process.stdin.pipe(socket).pipe(process.stdout);
socket.on("close", () => process.stdin.destroy());`;

const PLACES = { laptop: "laptop", manager: "ops@192.0.2.50", worker: "ops@worker-1.local" };

const CLUSTER = {
  version: 1,
  user: "ops",
  sshKeys: [KEY],
  network: { subnet: "192.0.2.0/24", gateway: "192.0.2.1" },
  nodes: [{ name: "manager", role: "manager", address: "192.0.2.50" }, { name: "worker-1" }],
};

/** A laptop that holds `files`, an arm64 manager with the stack, and an armhf worker. */
export function standInCluster(files = {}) {
  const world = scratch({ "nc.cjs": NC });
  const path = (place, file = "") => join(world, PLACES[place] ?? place, file);
  const write = (place, file, content = "") => {
    mkdirSync(join(path(place, file), ".."), { recursive: true });
    writeFileSync(path(place, file), content);
  };
  for (const [name, script] of Object.entries(PROGRAMS)) {
    write("bin", name, `#!/bin/sh\n${script}\n`);
    chmodSync(path("bin", name), 0o755);
  }
  for (const [file, content] of Object.entries({ "cluster.yml": stringify(CLUSTER), ...files })) {
    write("laptop", file, content);
  }
  write("manager", "architecture", "arm64\n");
  write("worker", "architecture", "armhf\n");
  write("manager", "services", "fuzzyscale_daemon\nfuzzyscale_gateway\nfuzzyscale_prometheus\ngatherer\n");
  write("manager", "secrets/basic-auth-user", "admin");
  write("manager", "secrets/basic-auth-password", `${PASSWORD}\n`);
  write("manager", "secrets/mqtt-bus-7-password", "a/b\n");
  write("manager", "secrets/registry-password", "for-images");
  write("manager", "containers/fuzzyscale_registry", "r1\n");
  write("registry", "images/.keep");
  write("tmp", ".keep");

  const env = {
    PATH: path("bin") + delimiter + process.env.PATH,
    WORLD: world,
    NODE: process.execPath,
    TMPDIR: path("tmp"),
  };
  return {
    path,
    write,
    onLaptop: (...args) => fuzzyscale(args, { cwd: path("laptop"), env }),
    cluster: (...args) => fuzzyscale(["cluster", ...args], { cwd: path("laptop"), env }),
    /** Starts a new container of `service`, whose `port` is the test's server at `url`. */
    runs(service, port, url) {
      const id = `c${new URL(url).port}`;
      write("manager", `containers/fuzzyscale_${service}`, `${id}\n`);
      write("manager", `ports/${id}-127.0.0.1-${port}`, new URL(url).port);
    },
    /** Deploys the daemon with this config and these secrets, as Swarm would then describe it. */
    deploys(config, secrets) {
      const Configs = [{ ConfigName: "fuzzyscale-daemon-7", File: { Name: "/etc/fuzzyscale/fuzzyscale.yml" } }];
      const ContainerSpec = { Env: ["MQTT_URL=mqtt://mosquitto:1883"], Configs };
      write("manager", "inspect/fuzzyscale_daemon", JSON.stringify([{ Spec: { TaskTemplate: { ContainerSpec } } }]));
      const Data = Buffer.from(config).toString("base64");
      write("manager", "inspect/fuzzyscale-daemon-7", JSON.stringify([{ Spec: { Data } }]));
      for (const [name, value] of Object.entries(secrets)) write("manager", `files/run/secrets/${name}`, value);
    },
    /** From the agent's container, `host` and `port` on the stack's network are the test's server at `url`. */
    serves(host, port, url) {
      write("manager", "containers/fuzzyscale_agent", "a1\n");
      write("manager", `ports/a1-${host}-${port}`, new URL(url).port);
    },
    imageOn(place, image) {
      const file = path(place, `images/${image.replaceAll("/", "_")}`);
      return existsSync(file) ? readFileSync(file, "utf8") : null;
    },
  };
}
