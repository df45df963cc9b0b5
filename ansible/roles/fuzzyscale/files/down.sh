#!/bin/bash
# down.sh FUNCTION...: removes the stack's services and these functions, and prints their names.
# Not `docker stack rm`: that fails on the network while the user's own functions are on it.
set -euo pipefail

services=$(docker service ls --format '{{.Name}} {{.Image}}')
while read -r name image; do
  if [[ $name == fuzzyscale_* ]] || [[ " $* " == *" $name "* && $image == "fuzzyscale-$name:"* ]]; then
    docker service rm "$name"
  fi
done <<<"$services"
