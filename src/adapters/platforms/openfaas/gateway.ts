import * as z from "zod";
import { pause } from "../../../util/async.ts";
import { type Failure, InputError } from "../../../util/errors.ts";
import { quote } from "../../../util/format.ts";
import { exchange, type HttpRequest, Unreachable } from "../../../util/http-client.ts";
import { monotonicSeconds } from "../../../util/time.ts";
import { shownUrl } from "../../../util/url.ts";
import { parseJson } from "../../../util/values.ts";
import {
  type GatewaySettings,
  type Labelled,
  type Platform,
  type PlatformNode,
  type ReplicaStatus,
  readTogether,
  rolloutRefusal,
  type ScaleOutcome,
} from "../platform.ts";
import { FaasSwarmHistory } from "./faas-swarm.ts";
import { API_NAME, faultOf, notAGateway, PassingFault, UnknownFunction, UnknownRoute } from "./faults.ts";
import {
  type DeployedFunction,
  FUNCTION_NAME,
  FUNCTION_NAME_HINT,
  type FunctionSpec,
  statusSchema,
} from "./function.ts";

export type GatewayInfo =
  /** A build from source names no release. */
  | {
      readonly kind: "gateway";
      readonly release: string | null;
      readonly providerAnswers: boolean;
      readonly providerName: string | null;
    }
  /** No gateway stands in front of it, as with the local platform. */
  | { readonly kind: "provider"; readonly providerName: string };

/** The waits between three tries. */
const RETRY_PAUSES = [0.1, 0.3];

/** From release 0.26.4 on, the gateway forces every scale request into this range and still answers 202. */
export const CLAMP = { min: 1, max: 5, since: "0.26.4" };

const listSchema = z.array(
  z.object({ name: z.string(), namespace: z.string().nullish(), labels: z.record(z.string(), z.string()).nullish() }),
);
const statusesSchema = z.array(statusSchema);
const amounts = { memory: z.number().optional(), cpu: z.number().optional() };
const nodesSchema = z.array(
  z.object({
    name: z.string(),
    state: z.enum(["ready", "lost", "drained", "unknown"]),
    ...amounts,
    excludes: z.array(z.string()),
    tasks: z.array(z.object({ service: z.string(), ...amounts })),
  }),
);
const infoSchema = z.object({ version: z.object({ release: z.string().regex(/^\d+\.\d+\.\d+/) }) });
// The gateway nests its provider's answer, or has null there. A provider that is asked directly gives its own name.
const providerSchema = z.object({
  provider: z.union([z.string(), z.object({ provider: z.string().optional().catch(undefined) }), z.null()]),
});

export function isClampingRelease(release: string): boolean {
  return release.localeCompare(CLAMP.since, "en", { numeric: true }) >= 0;
}

/** A client of the OpenFaaS management API, at a gateway or directly at a provider. */
export class Gateway implements Platform {
  readonly #settings: GatewaySettings;
  readonly #faasSwarm: FaasSwarmHistory;
  /** By the last status. No other provider lists its nodes. */
  #isOurProvider = false;
  /** Whether no gateway stands in front of the provider, once that is known. */
  #isDirect: boolean | undefined;
  readonly status: Platform["status"] = readTogether(
    (_, signal) => this.#statuses(signal),
    async (name, signal) => (await this.describe(name, signal)).status,
  );

  constructor(settings: GatewaySettings, faasSwarm: FaasSwarmHistory = new FaasSwarmHistory(monotonicSeconds)) {
    this.#settings = settings;
    this.#faasSwarm = faasSwarm;
  }

  /** The same gateway, for the functions of another namespace. */
  inNamespace(namespace: string): Gateway {
    return new Gateway({ ...this.#settings, namespace }, this.#faasSwarm);
  }

  async describe(name: string, signal: AbortSignal): Promise<DeployedFunction> {
    const text = await this.#call(name, { path: `/system/function/${name}`, signal }).catch((error: unknown) => {
      if (error instanceof UnknownFunction) this.#faasSwarm.forget(name);
      throw error;
    });
    const found = parseJson(statusSchema, text);
    if (!found) throw notAGateway(this.#settings);
    this.#isOurProvider = found.provider === "fuzzyscale";
    return found.provider === "faas-swarm" ? { ...found, status: this.#faasSwarm.observe(name, found) } : found;
  }

  async scale(name: string, replicas: number, signal: AbortSignal): Promise<ScaleOutcome> {
    // NaN would travel as null, which the provider reads as zero.
    if (!Number.isSafeInteger(replicas) || replicas < 0) throw new RangeError(`cannot scale to ${replicas} replicas`);
    if (this.#faasSwarm.has(name) && (await this.status(name, signal)).hazard === "spoils-rollback")
      throw rolloutRefusal(name);
    const body = { serviceName: name, replicas, namespace: this.#settings.namespace };
    await this.#faasSwarm.scaling(name, () =>
      this.#call(name, { method: "POST", path: `/system/scale-function/${name}`, body, signal }),
    );

    const ifClamped = Math.min(Math.max(replicas, CLAMP.min), CLAMP.max);
    const { provider, status } = await this.describe(name, signal);
    let held = status.replicas;
    // Our router has woken it again, for a call that came meanwhile.
    if (replicas === 0 && provider === "fuzzyscale") return { kind: "applied", replicas: held };
    // A provider that answers from a cache may show the old count for a moment.
    for (const seconds of RETRY_PAUSES) {
      if (held === replicas) break;
      await pause(seconds, signal);
      if (!signal.aborted) held = (await this.status(name, signal)).replicas;
    }
    if (held === replicas) return { kind: "applied", replicas };
    if (held === ifClamped && (await this.#mayClamp(signal))) {
      const message =
        `the gateway at ${shownUrl(this.#settings.url)} keeps ${quote(name)} within ${CLAMP.min} to ${CLAMP.max} replicas, ` +
        `as releases from ${CLAMP.since} on do; run gateway 0.25.5, or keep the target's replicas within that range`;
      return { kind: "clamped", replicas: held, message };
    }
    const message =
      `${quote(name)} did not keep the replica count that was just set; ` +
      "stop whatever else scales it, such as the gateway's Alertmanager rule or a second autoscaler";
    return { kind: "overridden", replicas: held, message };
  }

  async setObjective(name: string, seconds: number, signal: AbortSignal): Promise<boolean> {
    try {
      await this.#call(name, { method: "PUT", path: `/system/objective/${name}`, body: { seconds }, signal });
      return true;
    } catch (error) {
      // A gateway does not relay this route. If it is the function that is missing, its status says so.
      if (error instanceof UnknownRoute || error instanceof UnknownFunction) return false;
      throw error;
    }
  }

  async nodes(signal: AbortSignal): Promise<PlatformNode[]> {
    if (!this.#isOurProvider) return [];
    const text = await this.#call("nodes", { path: "/system/nodes", signal }).catch((error: unknown) => {
      // A gateway does not relay this route.
      if (error instanceof UnknownRoute || error instanceof UnknownFunction) return "[]";
      throw error;
    });
    const nodes = parseJson(nodesSchema, text);
    if (!nodes) throw notAGateway(this.#settings);
    return nodes;
  }

  async labelled(signal: AbortSignal): Promise<Labelled[]> {
    const list = parseJson(listSchema, await this.#call("functions", { path: "/system/functions", signal }));
    if (!list) throw notAGateway(this.#settings);
    return list.map(({ name, namespace, labels }) => ({ name, ...(namespace && { namespace }), labels: labels ?? {} }));
  }

  async info(signal: AbortSignal): Promise<GatewayInfo> {
    const text = await this.#call("info", { path: "/system/info", signal }).catch((error: unknown) => {
      throw error instanceof UnknownFunction ? notAGateway(this.#settings) : error;
    });
    const provider = parseJson(providerSchema, text)?.provider;
    if (provider === undefined) throw notAGateway(this.#settings);
    if (typeof provider === "string") return { kind: "provider", providerName: provider };
    const release = parseJson(infoSchema, text)?.version.release ?? null;
    return { kind: "gateway", release, providerAnswers: provider !== null, providerName: provider?.provider || null };
  }

  /** A GET queues nothing, and is refused in another way where the route is there. */
  async takesAsyncCalls(signal: AbortSignal): Promise<boolean> {
    return (
      (await exchange(API_NAME, { url: this.#settings.url }, { path: "/async-function/any", signal })).status === 405
    );
  }

  deploy(spec: FunctionSpec, signal: AbortSignal): Promise<void> {
    return this.#submit("POST", spec, signal);
  }

  /** Any provider but ours sets the replica count back to the `com.openfaas.scale.min` label. */
  update(spec: FunctionSpec, signal: AbortSignal): Promise<void> {
    return this.#submit("PUT", spec, signal);
  }

  /**
   * Every function's status in one request, which only our provider itself gives. A gateway's list drops what we add,
   * costs a query to Prometheus and breaks while that is down, and faas-swarm's lacks the ready counts.
   */
  async #statuses(signal: AbortSignal): Promise<Map<string, ReplicaStatus>> {
    if (!this.#isOurProvider) return new Map();
    this.#isDirect ??= (await this.info(signal)).kind === "provider";
    if (!this.#isDirect) return new Map();
    const list = parseJson(statusesSchema, await this.#call("functions", { path: "/system/functions", signal }));
    return new Map(list?.filter(({ provider }) => provider === "fuzzyscale").map(({ name, status }) => [name, status]));
  }

  async #submit(method: "POST" | "PUT", spec: FunctionSpec, signal: AbortSignal): Promise<void> {
    const namespace = spec.namespace ?? this.#settings.namespace;
    const gateway = namespace ? this.inNamespace(namespace) : this;
    await gateway.#call(spec.service, { method, path: "/system/functions", body: { ...spec, namespace }, signal });
  }

  /** On an older gateway, 5 is just the first step of Alertmanager's scaler. A build from source names no release. */
  async #mayClamp(signal: AbortSignal): Promise<boolean> {
    const reply = await exchange(API_NAME, this.#settings, { path: "/system/info", signal }).catch(() => null);
    const release = reply && parseJson(infoSchema, reply.text)?.version.release;
    return !release || isClampingRelease(release);
  }

  /** The body of the reply to a request about the function `name`. */
  async #call(name: string, request: HttpRequest): Promise<string> {
    if (!FUNCTION_NAME.test(name)) {
      throw new InputError(`${quote(name)} is not ${FUNCTION_NAME_HINT}; a namespace goes in platform.namespace`);
    }
    const { namespace } = this.#settings;
    let previous: Failure | undefined;
    for (let attempt = 0; ; attempt++) {
      try {
        const query = namespace ? { namespace } : undefined;
        const reply = await exchange(API_NAME, this.#settings, { ...request, query });
        if (reply.status >= 200 && reply.status < 300) return reply.text;
        throw faultOf(reply, this.#settings, name);
      } catch (error) {
        if (!(error instanceof PassingFault || error instanceof Unreachable)) throw error;
        // A retry that the deadline cut short says nothing new about the cause.
        if (request.signal.aborted) throw previous ?? error;
        const seconds = RETRY_PAUSES[attempt];
        if (seconds === undefined) throw error;
        previous = error;
        await pause(seconds, request.signal);
      }
    }
  }
}
