#!/bin/bash
# join.sh ADDRESS TRIES INTERVAL <TOKEN: makes this node a worker of that manager.
set -euo pipefail
address=$1 tries=$2 interval=$3
token=$(cat)

state() { docker info --format '{{.Swarm.LocalNodeState}}'; }

[[ $(state) == inactive ]] || docker swarm leave
if refusal=$(docker swarm join --token "$token" "$address" 2>&1); then exit 0; fi

# Docker stops waiting after 20 s, but goes on joining.
for ((try = 0; try < tries; try++)); do
  case $(state) in
    active) exit 0 ;;
    inactive) echo "$refusal" >&2 && exit 1 ;;
  esac
  sleep "$interval"
done

cause=$(docker info --format '{{.Swarm.Error}}')
# Otherwise it would try for good, and could leave a nameless node with each try.
docker swarm leave
echo "This node gave up joining $address${cause:+: $cause}. Check that it reaches that port, and that both clocks agree." >&2
exit 1
