#!/bin/bash
# deploy.sh deploy|check REVISION TRIES INTERVAL: deploys a release, and goes back to the last healthy one if it is not
# healthy; or only checks the one that runs. It prints what is wrong.
set -euo pipefail
mode=$1 revision=$2 tries=$3 interval=$4
cd /var/lib/fuzzyscale

exec 9>/run/fuzzyscale.lock
flock -n 9 || { echo "Another \`cluster up\`, \`down\` or \`restore\` is at work. Wait for it, or interrupt it." && exit 1; }

setting() { sed -n "s/^$1=//p" "releases/$revision/environment"; }
prefix=$(setting REGISTRY) tag=$(setting TAG)

# The health check's exit status when the stack is well, and only a node or a function of the user's is not.
readonly NOT_THE_STACK=3

# Runs a command, and prints its output only if it fails.
quietly() {
  local output
  output=$("$@" 2>&1) || { echo "$output" && return 1; }
}

# Before anything is stopped, so that no service is down for a download, or for one that fails.
pull() {
  local image images=''
  [[ ! -e releases/$revision/images ]] || images=$(<"releases/$revision/images")
  for image in $images; do
    if ! docker image inspect "$prefix$image" &>/dev/null; then
      { docker image inspect "$image" &>/dev/null || quietly docker pull -q "$image"; } &&
        quietly docker tag "$image" "$prefix$image" ||
        { echo "The manager cannot get the image $image, so the stack was left as it is." && return 1; }
    fi
  done
}

# deploy REVISION [FILE]
deploy() (
  set -a
  . "releases/$1/environment"
  REVISION=$1
  command=(docker stack deploy --resolve-image never -c "releases/$1/${2:-docker-compose.yml}" fuzzyscale)
  # Swarm refuses a write that crosses one of its own, as it may while an earlier update is going on.
  for _ in 1 2; do
    ! "${command[@]}" &>/dev/null || exit 0
    sleep "$interval"
  done
  quietly "${command[@]}"
)

# healthy [SERVICE]: waits for the whole cluster, or for one service. src/setup/cluster/health says what healthy means.
healthy() {
  local faults name status=0
  docker rm --force fuzzyscale-health &>/dev/null || true
  faults=$(docker run --rm --name fuzzyscale-health --pull never --network host --user root --entrypoint node \
    -v /var/run/docker.sock:/var/run/docker.sock -v "$PWD:$PWD:ro" "${prefix}fuzzyscale:$tag" \
    /app/dist/stack-health.js "$PWD/secrets" "$tries" "$interval" "$@" 2>&1) || status=$?
  ((status != 0)) || return 0
  echo "$faults"
  # A rollback would take these away.
  for name in $(sed -n 's/^\([[:alnum:]_-]*\): .*non-zero exit.*/\1/p' <<<"$faults"); do
    timeout 20 docker service logs --raw --timestamps --tail 3 "$name" 2>&1 | sort | tail -n 3 | sed "s/^/$name logged: /" || true
  done
  return $status
}

exists() { grep -qx "fuzzyscale_$1" <<<"$(docker service ls --format '{{.Name}}')"; }

# On a running stack the provider goes first. The gateway is then pointed only at one that answers, and the new daemon
# does not hand its updates to one that is about to stop.
roll_out() {
  if [[ -e releases/$1/provider.yml ]] && exists gateway; then
    deploy "$1" provider.yml && healthy fuzzyscale_provider || return 1
  fi
  deploy "$1" && healthy
}

# Removes the provider that this release's gateway does not use. Until now it was the way back.
retire() {
  local name file=releases/$1/docker-compose.yml
  grep -q '^ *gateway:$' "$file" || return 0
  for name in faas-swarm provider; do
    if ! grep -q "^ *$name:\$" "$file" && exists $name; then quietly docker service rm "fuzzyscale_$name"; fi
  done
}

keep() {
  local old config
  retire "$revision"
  cp "releases/$revision/settings.json" settings.json.new
  sync settings.json.new "releases/$revision"/*
  mv settings.json.new settings.json
  ln -sfn "releases/$revision" current
  rm unsettled
  for old in $(ls releases); do
    [[ $old != "$revision" ]] || continue
    for config in $(docker config ls --format '{{.Name}}'); do
      [[ $config != fuzzyscale-*-"$old" ]] || docker config rm "$config" >&2 || true
    done
    rm -r "releases/$old"
  done
}

go_back() {
  local previous status=0
  previous=$(readlink current || true)
  previous=${previous##*/}
  if [[ -z $previous || $previous == "$revision" ]]; then
    echo "The stack is not healthy, and there is no earlier release to go back to."
    return
  fi
  roll_out "$previous" || status=$?
  if ((status == 0 || status == NOT_THE_STACK)); then
    retire "$previous"
    rm unsettled
    echo "The new release was not healthy, and was rolled back."
  else
    echo "The new release was not healthy, and neither is the earlier one that was put back."
  fi
}

work() {
  local status=0
  if [[ $mode == check ]]; then
    healthy && exit 0 || status=$?
    echo "There was nothing to deploy, but the cluster is not healthy."
    # That undoes changes made by hand.
    ((status == NOT_THE_STACK)) || { touch unsettled && echo "The next run will deploy the stack again."; }
    exit 1
  fi
  pull
  # While this is there, `current` may not be what runs, and the next run deploys again.
  touch unsettled
  roll_out "$revision" || status=$?
  case $status in
    0) keep; exit 0 ;;
    "$NOT_THE_STACK") keep; echo "The stack itself is healthy, so the new release stays." ;;
    *) go_back ;;
  esac
  exit 1
}

# Without a terminal, sshd sends no signal when the user's side goes away, and only a failed write tells. So the work
# runs in a process group of its own, while this prints empty lines.
set -m
work </dev/null &
worker=$!
set +m
stop() {
  kill -- -$worker 2>/dev/null || true
  docker rm --force fuzzyscale-health &>/dev/null || true
  exit 1
}
trap stop HUP INT PIPE TERM
# Nothing comes through this pipe. Waiting on it starts no process, as `sleep` would on a node that is busy enough.
exec 8<> <(:)
while kill -0 $worker 2>/dev/null; do
  echo || stop
  read -r -t 0.5 -u 8 || true
done
wait $worker
