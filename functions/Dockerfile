# One image per function. After `npm ci`, from the project's root:
#   docker build -f functions/Dockerfile --build-arg FUNCTION=gatherer -t fuzzyscale-gatherer .
# Node 22 is the last release with armv7 images. Nothing is run while building, so any CPU can build for any other.
FROM node:22-alpine

ARG FUNCTION
COPY dist/functions/${FUNCTION}.mjs /app/function.mjs

USER node
EXPOSE 8080

# A replica gets calls after its first success, so it is asked often until then, which needs Docker 25 or later. After
# that it is asked seldom, since a check takes a slow node seconds, and is replaced once it has failed for three minutes.
HEALTHCHECK --start-period=10m --start-interval=3s --interval=30s --timeout=30s --retries=6 \
  CMD wget -q -O /dev/null "http://127.0.0.1:${port:-8080}/_/health" || exit 1

CMD ["node", "/app/function.mjs"]
