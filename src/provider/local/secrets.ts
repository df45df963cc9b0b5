import { mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { noSuchSecret, type SecretStore, secretExists } from "../backend.ts";

/** Secrets as files in a temporary folder that only this user can read. It is made with the first one. */
export class SecretFolder implements SecretStore {
  #path: string | undefined;

  /** Where a function finds the secrets that it names, if any of them is there. */
  pathFor(names: readonly string[]): string | undefined {
    return names.some((name) => this.#has(name)) ? this.#path : undefined;
  }

  async names(): Promise<string[]> {
    return this.#path ? readdirSync(this.#path) : [];
  }

  async create(name: string, value: Buffer): Promise<void> {
    if (this.#has(name)) throw secretExists(name);
    this.#path ??= mkdtempSync(join(tmpdir(), "fuzzyscale-secrets-"));
    writeFileSync(join(this.#path, name), value);
  }

  async update(name: string, value: Buffer): Promise<void> {
    writeFileSync(this.#fileOf(name), value);
  }

  async remove(name: string): Promise<void> {
    rmSync(this.#fileOf(name));
  }

  close(): void {
    if (this.#path) rmSync(this.#path, { recursive: true, force: true });
    this.#path = undefined;
  }

  #has(name: string): boolean {
    return this.#path !== undefined && readdirSync(this.#path).includes(name);
  }

  #fileOf(name: string): string {
    if (!this.#path || !this.#has(name)) throw noSuchSecret(name);
    return join(this.#path, name);
  }
}
