#!/bin/sh
# A function that starts in no time. On SIGTERM it closes its port at once, and finishes the calls that it has.
# These versions start only if the test lets them, and wait for its answer.
if [ "$VERSION" = broken ] || [ "$VERSION" = gated ]; then wget -q -O /dev/null http://10.77.0.1:8099/ || exit 1; fi
httpd -f -p 8080 -h /www &
trap 'kill $!; while pidof httpd >/dev/null; do sleep 0.2; done; exit' TERM
wait
