#!/bin/bash
# remove-node.sh ID: moves a node's tasks away, then takes it out of the swarm.
set -euo pipefail

# Swarm would refuse only after the drain, and demoting one changes the quorum.
if [[ $(docker node inspect --format '{{.Spec.Role}}' "$1") == manager ]]; then
  echo "This node is a manager, and is left as it is. List it again, or first run \`docker node demote $1\`." >&2
  exit 1
fi
docker node update --availability drain "$1"
# A replica has 65 s to finish its calls. A dead node never reports that its tasks have stopped.
for _ in {1..45}; do
  [[ $(docker node inspect --format '{{.Status.State}}' "$1") == ready ]] || break
  [[ $(docker node ps --format '{{.CurrentState}}' "$1") == *Running* ]] || break
  sleep 2
done
docker node rm --force "$1"
