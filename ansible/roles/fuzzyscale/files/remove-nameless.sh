#!/bin/bash
# Removes the nodes that never reported, and prints their ids. A joining node asks for a certificate again when the
# manager is slow to answer, and each request makes a node. Swarm gives each an agent, and waits for it.
set -euo pipefail

nodes=$(docker node ls --format '{{.ID}} {{.Status}} {{.Hostname}}')
while read -r id status name; do
  [[ $name || $status == Ready ]] || docker node rm --force "$id"
done <<<"$nodes"
