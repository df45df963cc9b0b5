#!/bin/bash
# deploy.sh REVISION TRIES INTERVAL: deploys a release, and goes back to the last healthy one if it is not healthy.
set -euo pipefail
revision=$1 tries=$2 interval=$3
cd /var/lib/fuzzyscale

deploy() (
  set -a
  . "releases/$1/environment"
  REVISION=$1 docker stack deploy --resolve-image never -c "releases/$1/docker-compose.yml" fuzzyscale >&2
)

# Prints a line for each service of the stack, and each of our functions, that is not well.
faults() {
  local services name image replicas update
  services=$(docker service ls --format '{{.Name}} {{.Image}} {{.Replicas}}') || { echo "Docker does not answer" && return; }
  while read -r name image replicas _; do
    [[ $name == fuzzyscale_* || $image == fuzzyscale-* ]] || continue
    update=$(docker service inspect --format '{{json .UpdateStatus}}' "$name")
    if [[ $update =~ \"State\":\"(updating|paused|rollback_[a-z]+)\" ]]; then
      echo "$name: update ${BASH_REMATCH[1]}"
    elif [[ $name == fuzzyscale_* ]]; then
      # A dead node's agent still counts as running, but no longer as wanted: 3/2.
      ((${replicas%/*} >= ${replicas#*/})) || echo "$name: $replicas running"
    else
      # The daemon may be asking for more replicas than fit.
      [[ $replicas != 0/[1-9]* ]] || echo "$name: $replicas running"
    fi
  done <<<"$services"
}

# Three times in a row, because just after a deployment the old tasks still count as running.
healthy() {
  local found='' streak=0 try
  for ((try = 0; try < tries; try++)); do
    sleep "$interval"
    found=$(faults)
    if [[ $found ]]; then streak=0; else streak=$((streak + 1)); fi
    ((streak < 3)) || return 0
    [[ $found != *"update rollback_completed"* ]] || break
  done
  echo "$found"
  return 1
}

# While this is there, `current` may not be what runs, and the next run deploys again.
touch unsettled

if deploy "$revision" && healthy; then
  cp "releases/$revision/settings.json" settings.json.new
  sync settings.json.new "releases/$revision"/*
  mv settings.json.new settings.json
  ln -sfn "releases/$revision" current
  rm unsettled
  for old in $(ls releases); do
    [[ $old != "$revision" ]] || continue
    for config in $(docker config ls --format '{{.Name}}'); do
      [[ $config != fuzzyscale-*-"$old" ]] || docker config rm "$config" || true
    done
    rm -r "releases/$old"
  done
  exit 0
fi

previous=$(readlink current || true)
previous=${previous##*/}
if [[ -z $previous || $previous == "$revision" ]]; then
  echo "The stack is not healthy, and there is no earlier release to go back to."
elif deploy "$previous" && healthy; then
  rm unsettled
  echo "The new release was not healthy, and was rolled back."
else
  echo "The new release was not healthy, and neither is the earlier one that was put back."
fi
echo "On the manager, \`sudo docker service ps --no-trunc NAME\` gives the reason."
exit 1
