import type { EngineSettings, PlatformDefinition, PlatformSettings } from "../platform.ts";

export const swarm: PlatformDefinition<PlatformSettings & EngineSettings> = {
  description: "Scales plain services through Docker.",
  keys: ({ path, url }) => ({
    socket: path.prefault("/var/run/docker.sock").describe("The socket of a swarm manager's engine."),
    url: url.optional().describe("The URL of a socket proxy, to use instead of the socket."),
  }),
  capabilities: (settings) => ({ noun: "service", engine: settings }),
  async create(settings) {
    const { Swarm } = await import("./swarm.ts");
    return new Swarm(settings);
  },
};
