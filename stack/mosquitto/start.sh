#!/bin/sh
# Starts Mosquitto with a user NAME for each secret mqtt-NAME-password.
set -eu
umask 077

# In memory, because the passwords are in the clear until the last step hashes them.
passwords=/dev/shm/passwords

for secret in /run/secrets/mqtt-*-password; do
  user=${secret##*/secrets/mqtt-}
  password=$(tr -d '\r' <"$secret")
  case $password in
  "" | *[[:space:]:]*)
    echo "$secret: expected a password on one line, without spaces or colons; create the secret again" >&2
    exit 2
    ;;
  esac
  printf '%s:%s\n' "${user%-password}" "$password"
done >"$passwords"
mosquitto_passwd -U "$passwords"

exec mosquitto -c /mosquitto/config/mosquitto.conf
