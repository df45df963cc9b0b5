#!/bin/bash
# secrets.sh generate|require NAME...: gives Swarm each secret from its file. No value leaves this machine.
set -euo pipefail
mode=$1
shift

# The registry reads only bcrypt, which the Perl of every Debian and Ubuntu has. A long random password needs no high cost.
htpasswd() {
  perl -e '$hash = crypt(<STDIN> =~ s/\n//r, q($2b$05$) . shift); $hash =~ /^\$2b/ or die "This system has no bcrypt.\n";
    print "fuzzyscale:$hash"' "$(random | cut -c-22)"
}
random() { od -An -N24 -tx1 /dev/urandom | tr -d ' \n'; }

# keep FILE COMMAND...: a power cut leaves the whole of what COMMAND prints, or no file.
keep() {
  "${@:2}" >"$1.new"
  sync "$1.new"
  mv "$1.new" "$1"
}

mkdir -p /var/lib/fuzzyscale
umask 077
mkdir -p /var/lib/fuzzyscale/secrets
for name; do
  file=/var/lib/fuzzyscale/secrets/$name
  if [[ ! -s $file ]]; then
    # The daemon's token is ours even where the gateway and the broker are not.
    if [[ $mode == require && $name != daemon-api-token ]]; then
      echo "The swarm has no secret $name. Create it with the password that your gateway or broker expects." >&2
      exit 1
    fi
    case $name in
      basic-auth-user) keep "$file" printf admin ;;
      registry-htpasswd)
        password=${file%/*}/registry-password
        [[ -s $password ]] || keep "$password" random
        keep "$file" htpasswd <"$password"
        ;;
      *) keep "$file" random ;;
    esac
  fi
  docker secret create "$name" "$file" >/dev/null
done
