import * as z from "zod";
import type { GatewaySettings, PlatformDefinition, PlatformSettings } from "../platform.ts";

export const openfaas: PlatformDefinition<PlatformSettings & GatewaySettings> = {
  description: "Scales functions through an OpenFaaS gateway or provider.",
  keys: ({ url, secret, name }) => ({
    url: url.describe("The URL of the gateway or the provider."),
    user: z.string().default("admin").describe("The user of its login."),
    password: secret.optional().describe("Where the password of its login is kept."),
    namespace: name.optional().describe("The functions' namespace; leave it out on Swarm."),
  }),
  capabilities: (settings) => ({ noun: "function", gateway: settings }),
  async create(settings) {
    const { Gateway } = await import("./gateway.ts");
    return new Gateway(settings);
  },
};
