#!/bin/bash
# build.sh FOLDER PREFIX TAG RUNNING_TAG FUNCTION...: builds the images, and deletes the folder. Of earlier releases,
# only the running one's images are kept.
set -euo pipefail
folder=$1 prefix=$2 tag=$3 running=$4
shift 4

cd "$folder"
trap 'rm -r "$folder"' EXIT
# A worker may have an older engine than the manager, and one before 25 refuses this flag.
version=$(docker version --format '{{.Server.Version}}')
((${version%%.*} >= 25)) || sed -i 's/ --start-interval=[^ ]*//' functions/Dockerfile

docker build -q -t "${prefix}fuzzyscale:$tag" .
for name; do
  docker build -q -f functions/Dockerfile --build-arg "FUNCTION=$name" -t "${prefix}fuzzyscale-$name:$tag" .
done

ours="^($prefix)?fuzzyscale(-($(IFS='|' && echo "$*")))?:([0-9a-f]{12})\$"
for image in $(docker image ls --format '{{.Repository}}:{{.Tag}}'); do
  if [[ $image =~ $ours && ${image##*:} != "$tag" && ${image##*:} != "$running" ]]; then
    # Docker keeps one that a container still uses.
    docker image rm "$image" || true
  fi
done
