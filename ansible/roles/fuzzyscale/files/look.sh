#!/bin/bash
# look.sh SECONDS: prints what this node has, as JSON, after waiting that long at most for the lock. Changes nothing.
set -euo pipefail
shopt -s inherit_errexit
home=/var/lib/fuzzyscale

list() { "$@" | paste -sd, -; }

arch='' version='' images='' nodes='' services='' functions='' secrets='' revision='' tag='' settings='{}'
restoring=false busy=false vxlan=true
swarm='{"NodeID": "", "LocalNodeState": "inactive", "ControlAvailable": false, "RemoteManagers": null}'

if command -v docker >/dev/null; then
  arch=$(docker version --format '{{.Server.Arch}}')
  version=$(docker version --format '{{.Server.Version}}')
  swarm=$(docker info --format '{{json .Swarm}}')
  images=$(list docker image ls --format '"{{.Repository}}:{{.Tag}}"')
fi
if [[ $swarm == *'"ControlAvailable":true'* ]]; then
  ids=$(docker node ls -q)
  node='"id": "{{.ID}}", "name": {{json .Description.Hostname}}, "state": "{{.Status.State}}"'
  nodes=$(list docker node inspect --format "{$node, "'"label": {{json (index .Spec.Labels "fuzzyscale.node")}}}' $ids)
  services=$(list docker service ls --format '{{json .}}')
  functions=$(list docker service ls --filter label=com.openfaas.function --format '{{json .Name}}')
  secrets=$(list docker secret ls --format '{{json .Name}}')
fi
if [[ -e $home/current ]]; then
  [[ -e $home/unsettled ]] || revision=$(basename "$(readlink $home/current)")
  tag=$(sed -n 's/^TAG=//p' $home/current/environment)
fi
[[ ! -e $home/settings.json ]] || settings=$(<$home/settings.json)
[[ ! -e $home/restoring ]] || restoring=true
# A deployment that has just been interrupted takes a moment to end.
[[ ! -e /run/fuzzyscale.lock ]] || flock -w "$1" /run/fuzzyscale.lock true || busy=true
# A dry run, which also passes if vxlan is built into the kernel.
[[ -d /sys/module/vxlan ]] || ! command -v modprobe >/dev/null || modprobe -nq vxlan || vxlan=false

cat <<END
{"arch": "$arch", "version": "$version", "swarm": $swarm, "images": [$images], "nodes": [$nodes], "services": [$services],
 "functions": [$functions], "secrets": [$secrets], "revision": "$revision", "tag": "$tag", "settings": $settings,
 "restoring": $restoring, "busy": $busy, "vxlan": $vxlan}
END
