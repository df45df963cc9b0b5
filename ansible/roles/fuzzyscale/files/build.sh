#!/bin/bash
# build.sh TAG RUNNING_TAG FUNCTION...: builds the images. Of earlier releases, only the running one's are kept.
set -euo pipefail
tag=$1 running=$2
shift 2

cd /var/lib/fuzzyscale/build
docker build -q -t "fuzzyscale:$tag" .
for name; do
  docker build -q -f functions/Dockerfile --build-arg "FUNCTION=$name" -t "fuzzyscale-$name:$tag" .
done
cd .. && rm -r build

ours="^fuzzyscale(-($(IFS='|' && echo "$*")))?:([0-9a-f]{12})\$"
for image in $(docker image ls --format '{{.Repository}}:{{.Tag}}'); do
  if [[ $image =~ $ours && ${image#*:} != "$tag" && ${image#*:} != "$running" ]]; then
    # Docker keeps one that a container still uses.
    docker image rm "$image" || true
  fi
done
