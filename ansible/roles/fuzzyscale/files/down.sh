#!/bin/bash
# down.sh FUNCTION...: removes the stack's services and these functions, and prints their names.
# Not `docker stack rm`: that fails on the network while the user's own functions are on it.
set -euo pipefail

exec 9>/run/fuzzyscale.lock
flock -w 20 9 || { echo "Another \`cluster up\`, \`down\` or \`restore\` is at work. Wait for it, or interrupt it." >&2 && exit 1; }

services=$(docker service ls --format '{{.Name}} {{.Image}}')
while read -r name image; do
  if [[ $name == fuzzyscale_* ]] || [[ " $* " == *" $name "* && ${image##*/} == "fuzzyscale-$name:"* ]]; then
    docker service rm "$name"
  fi
done <<<"$services"

# The provider tries an update on a service of its own, and is no longer there to remove it.
for name in $(docker service ls --filter label=com.openfaas.trial --format '{{.Name}}'); do docker service rm "$name"; done
