// The stack's registry, from which Swarm gives a function's image to any node, also to one that joins later.
import type { Login } from "./logins.ts";
import type { Remote } from "./remote.ts";

export const REGISTRY_PORT = 5000;

/** Swarm's routing mesh answers here on every node, and Docker asks no TLS of a loopback address. */
export const REGISTRY = `127.0.0.1:${REGISTRY_PORT}`;

/** The login arrives on stdin and lasts for this script alone, where `docker login` would leave it with root. */
const PUSH = `
export DOCKER_CONFIG="$(mktemp -d)"
[ -d "$DOCKER_CONFIG" ]
trap 'rm -rf "$DOCKER_CONFIG"' EXIT
trap 'exit 1' HUP INT PIPE TERM
cat > "$DOCKER_CONFIG/config.json"
image=$1
shift
for part; do docker push --quiet "$part"; done
if [ $# -gt 1 ]; then
  docker manifest create --insecure "$image" "$@"
  docker manifest push --insecure "$image"
fi`;

/** A login as both Docker's config and the `registryAuth` of a deployment take it. */
export function encodeLogin({ user, password }: Login): string {
  return Buffer.from(`${user}:${password}`).toString("base64");
}

/** Pushes `parts`, which the manager has. One part is `image` itself; of several, `image` becomes the list. */
export async function pushImage(manager: Remote, login: Login, image: string, parts: readonly string[]): Promise<void> {
  const host = image.slice(0, image.indexOf("/"));
  const input = JSON.stringify({ auths: { [host]: { auth: encodeLogin(login) } } });
  await manager.run(`push ${image}`, ["sh", "-ec", PUSH, "sh", image, ...parts], { input });
}
