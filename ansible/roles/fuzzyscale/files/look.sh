#!/bin/bash
# Prints what this node has, as JSON. Changes nothing.
set -euo pipefail
shopt -s inherit_errexit
home=/var/lib/fuzzyscale

list() { "$@" | paste -sd, -; }

arch='' version='' images='' nodes='' services='' secrets='' revision='' tag='' settings='{}' restoring=false
swarm='{"NodeID": "", "LocalNodeState": "inactive", "ControlAvailable": false, "RemoteManagers": null}'

if command -v docker >/dev/null; then
  arch=$(docker version --format '{{.Server.Arch}}')
  version=$(docker version --format '{{.Server.Version}}')
  swarm=$(docker info --format '{{json .Swarm}}')
  images=$(list docker image ls --format '"{{.Repository}}:{{.Tag}}"')
fi
if [[ $swarm == *'"ControlAvailable":true'* ]]; then
  ids=$(docker node ls -q)
  nodes=$(list docker node inspect --format '{"id": "{{.ID}}", "label": {{json (index .Spec.Labels "fuzzyscale.node")}}}' $ids)
  services=$(list docker service ls --format '{{json .}}')
  secrets=$(list docker secret ls --format '{{json .Name}}')
fi
if [[ -e $home/current ]]; then
  [[ -e $home/unsettled ]] || revision=$(basename "$(readlink $home/current)")
  tag=$(sed -n 's/^TAG=//p' $home/current/environment)
fi
[[ ! -e $home/settings.json ]] || settings=$(<$home/settings.json)
[[ ! -e $home/restoring ]] || restoring=true

cat <<END
{"arch": "$arch", "version": "$version", "swarm": $swarm, "images": [$images], "nodes": [$nodes], "services": [$services],
 "secrets": [$secrets], "revision": "$revision", "tag": "$tag", "settings": $settings, "restoring": $restoring}
END
