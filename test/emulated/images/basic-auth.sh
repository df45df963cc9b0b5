#!/bin/sh
# Stands in for OpenFaaS's basic-auth plugin: /health is open, and /validate asks for the login.
set -eu
mkdir -p /tmp/www
touch /tmp/www/health /tmp/www/validate
echo "/validate:$(cat /run/secrets/basic-auth-user):$(cat /run/secrets/basic-auth-password)" >/tmp/httpd.conf
trap exit TERM
httpd -f -p 8080 -h /tmp/www -c /tmp/httpd.conf &
wait
