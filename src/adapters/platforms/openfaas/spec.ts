export interface Resources {
  readonly memory?: string;
  readonly cpu?: string;
}

/** A function to deploy, in the field names of the OpenFaaS API. */
export interface FunctionSpec {
  /** The function's name. */
  readonly service: string;
  readonly image: string;
  readonly namespace?: string;
  readonly envProcess?: string;
  readonly envVars?: Readonly<Record<string, string>>;
  readonly secrets?: readonly string[];
  readonly labels?: Readonly<Record<string, string>>;
  readonly annotations?: Readonly<Record<string, string>>;
  readonly constraints?: readonly string[];
  readonly limits?: Resources;
  readonly requests?: Resources;
  readonly readOnlyRootFilesystem?: boolean;
}

/** The gateway's routes allow a dot too, but take what follows it for a namespace. */
export const FUNCTION_NAME = /^[\w-]+$/;
export const FUNCTION_NAME_HINT = "a function name of letters, digits, - and _";
