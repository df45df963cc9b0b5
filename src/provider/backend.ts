// What the provider needs of whatever runs the replicas. A refusal is an `HttpError`, and changes nothing.
import type { FunctionSpec, UpdateState } from "../adapters/platforms/openfaas/function.ts";
import type { PlatformNode } from "../adapters/platforms/platform.ts";
import type { Reservation } from "../core/settings.ts";
import { quote } from "../util/format.ts";
import { HttpError } from "../util/http-server.ts";
import type { Route } from "./router/route.ts";

export interface Deployment extends FunctionSpec {
  /** A second network to join. */
  readonly network?: string;
  /** USER:PASSWORD in base64, for the image's registry. */
  readonly registryAuth?: string;
}

export interface FunctionState {
  /** What is in force, which an update on trial is not. */
  readonly spec: FunctionSpec;
  readonly route: Route;
  /** Requested. */
  readonly replicas: number;
  readonly createdAt: string;
  readonly update: UpdateState | null;
  /** Why there is no room for a requested replica. */
  readonly unplaced: string | null;
  readonly reservation: Reservation;
  readonly stopGrace: number | null;
}

export interface LogQuery {
  readonly name: string;
  readonly since?: Date;
  /** Only this many of the lines that are there already. */
  readonly tail?: number;
  readonly follow: boolean;
}

export interface LogLine {
  readonly instance: string;
  /** RFC 3339 */
  readonly timestamp: string;
  readonly text: string;
}

export interface SecretStore {
  names(): Promise<string[]>;
  create(name: string, value: Buffer): Promise<void>;
  update(name: string, value: Buffer): Promise<void>;
  remove(name: string): Promise<void>;
}

export interface Backend {
  /** For /system/info. */
  readonly identity: { readonly provider: string; readonly orchestration: string };
  readonly secrets: SecretStore;
  list(): Promise<FunctionState[]>;
  create(deployment: Deployment): Promise<void>;
  /** Keeps the count. The function stays as it is unless a first replica of the new version becomes ready. */
  update(deployment: Deployment): Promise<void>;
  scale(name: string, replicas: number): Promise<void>;
  remove(name: string): Promise<void>;
  logs(query: LogQuery, signal: AbortSignal): Promise<AsyncIterable<LogLine>>;
  /** Those of its cluster, if it has one. */
  nodes?(): Promise<PlatformNode[]>;
}

export function noSuchFunction(name: string): HttpError {
  return new HttpError(404, `there is no function ${quote(name)}`);
}

export function noSuchSecret(name: string): HttpError {
  return new HttpError(404, `there is no secret ${quote(name)}`);
}

export function secretExists(name: string): HttpError {
  return new HttpError(409, `the secret ${quote(name)} already exists`);
}
