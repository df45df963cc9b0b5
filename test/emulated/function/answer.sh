#!/bin/sh
# Waiting takes no CPU, so more replicas serve more calls even on a slow node.
sleep 0.5
body="$VERSION $HOSTNAME"
printf 'Content-Type: text/plain\r\nContent-Length: %d\r\n\r\n%s' ${#body} "$body"
