#!/bin/bash
# network.sh FOLDER BRIDGE ADDRESS TAP...: process 1 of a run's namespaces. Its input ends when the runner does, even
# by SIGKILL. Then it ends every process inside, and removes the run's folder.
set -eu
folder=$1 bridge=$2 address=$3
shift 3
# Anywhere else, `kill -1` would reach the user's own processes.
[[ $$ == 1 ]]
trap 'kill -KILL -1 2>/dev/null || true; rm -rf "$folder" || { sleep 1 && rm -rf "$folder"; }' EXIT

ip link set lo up
ip link add "$bridge" type bridge mcast_snooping 0
ip address add "$address" dev "$bridge"
ip link set "$bridge" up
for tap; do
  ip tuntap add "$tap" mode tap
  ip link set "$tap" master "$bridge" up
done
echo ready
cat >/dev/null
