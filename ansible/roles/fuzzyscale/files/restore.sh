#!/bin/bash
# restore.sh ARCHIVE: unpacks a backup on a manager that has no data of its own, and deletes the archive.
set -euo pipefail
archive=$1 home=/var/lib/fuzzyscale

work=$(mktemp -d /var/lib/fuzzyscale-restore.XXXXXX)
trap 'rm -rf "$work" "$archive"' EXIT
refuse() { echo "$1" >&2 && exit 1; }

exec 9>/run/fuzzyscale.lock
flock -w 20 9 || { echo "Another \`cluster up\`, \`down\` or \`restore\` is at work. Wait for it, or interrupt it." >&2 && exit 1; }

# The marker lets a restore that was cut short be run again. `up` refuses to run beside it, so no live data is there.
volumes=$(docker volume ls -q)
if [[ ! -e $home/restoring ]] && { [[ -e $home/secrets ]] || grep -qxE 'fuzzyscale_(state|prometheus)' <<<"$volumes"; }; then
  refuse "This manager has data of its own, which is left as it is. Restore onto a freshly written card, or finish an earlier restore with \`cluster up\`."
fi
cd "$work"
tar -xzf "$archive" --numeric-owner && [[ -e version && -e settings.json ]] ||
  refuse "This is not a whole backup from \`cluster backup\`. Nothing was restored."
[[ $(<version) == 1 ]] || refuse "A later release wrote this backup. Restore it with that release."

mkdir -p $home
touch $home/restoring
for name in state prometheus; do
  [[ -e $name ]] || continue
  docker volume create "fuzzyscale_$name" >/dev/null
  data=$(docker volume inspect --format '{{.Mountpoint}}' "fuzzyscale_$name")
  cp -a $name/. "$data"
done
[[ ! -e secrets ]] || cp -a secrets $home
cp -a settings.json $home
sync -f $home
rm $home/restoring
