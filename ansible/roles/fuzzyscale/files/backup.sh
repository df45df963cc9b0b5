#!/bin/bash
# Packs what a new manager needs, and prints the archive's path. Only the user who called sudo can read it.
set -euo pipefail
home=/var/lib/fuzzyscale out=/var/lib/fuzzyscale-backup

if [[ ! -e $home/settings.json ]]; then
  echo "There is nothing to back up: \`cluster up\` has not finished on this manager." >&2
  exit 1
fi
rm -rf $out
mkdir -m 700 $out
cd $out
echo 1 >version
cp -a $home/settings.json .
[[ ! -e $home/secrets ]] || cp -a $home/secrets .

# Prometheus deletes files as it compacts, so a copy taken while it runs could have holes. Hard links take a moment,
# and keep each file as long as the packing needs it. Both programs append to a file or replace it whole.
volumes=$(docker volume ls -q)
for name in state prometheus; do
  grep -qx "fuzzyscale_$name" <<<"$volumes" || continue
  data=$(docker volume inspect --format '{{.Mountpoint}}' "fuzzyscale_$name")
  cp -al "$data" $name 2>/dev/null || { rm -rf $name && cp -a "$data" $name; }
done
# The journal can be far larger than the rest of the state, and a new manager does not need it.
# The volume is the daemon's home, and `state.directory` lies in it.
[[ ! -d state ]] || find state -type f -path '*/journal/*.fsj' -delete

# 1 means that a file grew meanwhile, which leaves a log as a power cut would.
tar -czf backup.tar.gz --numeric-owner -- * || (($? == 1))
chown "${SUDO_UID:-0}" . backup.tar.gz
echo $out/backup.tar.gz
