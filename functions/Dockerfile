# One image per function. After `npm ci`, from the project's root:
#   docker build -f functions/Dockerfile --build-arg FUNCTION=gatherer -t fuzzyscale-gatherer .
# Node 22 is the last release with armv7 images. Nothing is run while building, so any CPU can build for any other.
FROM node:22-alpine

ARG FUNCTION
COPY dist/functions/${FUNCTION}.mjs /app/function.mjs

USER node
EXPOSE 8080

# Swarm holds traffic back until the first success. It restarts a function only five times, and a restart does not
# bring a lost broker back, so a replica has an hour to become healthy again.
HEALTHCHECK --interval=5s --timeout=3s --retries=720 \
  CMD wget -q -O /dev/null "http://127.0.0.1:${port:-8080}/_/health" || exit 1

CMD ["node", "/app/function.mjs"]
