#!/bin/bash
# secrets.sh generate|require NAME...: gives Swarm each secret from its file. No value leaves this machine.
set -euo pipefail
mode=$1
shift

mkdir -p /var/lib/fuzzyscale
umask 077
mkdir -p /var/lib/fuzzyscale/secrets
for name; do
  file=/var/lib/fuzzyscale/secrets/$name
  if [[ ! -s $file ]]; then
    if [[ $mode == require ]]; then
      echo "The swarm has no secret $name. Create it with the password that your gateway or broker expects." >&2
      exit 1
    fi
    if [[ $name == basic-auth-user ]]; then printf admin; else od -An -N24 -tx1 /dev/urandom | tr -d ' \n'; fi >"$file.new"
    sync "$file.new"
    mv "$file.new" "$file"
  fi
  docker secret create "$name" "$file" >/dev/null
done
