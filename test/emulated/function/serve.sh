#!/bin/sh
# A function that starts in no time. On SIGTERM it closes its port at once, and finishes the calls that it has.
# The broken version takes a while to fail, so that the test can act during its update.
if [ "$VERSION" = broken ]; then sleep 30 && exit 1; fi
# This one starts only if the test lets it.
if [ "$VERSION" = gated ]; then wget -q -O /dev/null http://10.77.0.1:8099/ || exit 1; fi
httpd -f -p 8080 -h /www &
trap 'kill $!; while pidof httpd >/dev/null; do sleep 0.2; done; exit' TERM
wait
