# The daemon, the agent and every other command. After `npm ci`:
#   docker build --platform linux/arm64 -t fuzzyscale:1 .
# Node 22 is the last release with armv7 images. Nothing is run while building, so any CPU can build for any other.
FROM node:22-alpine

COPY package.json /app/package.json
COPY dist /app/dist
COPY functions/stack.yml /app/functions/stack.yml

# Keep state in a volume at /home/node. The base image gives that folder to this user, and a new volume inherits that.
USER node
WORKDIR /home/node

ENTRYPOINT ["node", "/app/dist/cli.js"]
CMD ["--help"]
