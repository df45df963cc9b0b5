// The package's entry. The annotation holds each export to its declaration in api.ts.
import { InputError as ImplementedError } from "../util/errors.ts";
import type * as Api from "./api.ts";
import * as simulation from "./simulation.ts";
import * as stepping from "./stepping.ts";
import * as traces from "./traces.ts";

export const { InputError, createKnowledge, createSettings, readTrace, simulate, step }: typeof Api = {
  InputError: ImplementedError,
  ...stepping,
  ...simulation,
  ...traces,
};
