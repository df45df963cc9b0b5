// What a replica finds in its environment.

/** The rest of our own environment stays with us, since it may hold the platform's password. */
const INHERITED = ["PATH", "HOME", "TMPDIR", "LANG", "TZ"];

/** Variables that tell a loader, shell, interpreter or watchdog what to run. They would get around `commandFor`. */
const CHOOSES_CODE = [
  /^(PATH|HOME|ENV|IFS|PS4|CDPATH|SHELLOPTS|BASHOPTS|ZDOTDIR|GCONV_PATH|CLASSPATH|PHPRC)$/,
  /^(LD_|DYLD_|BASH_|OPENSSL_|XDG_|PYTHON|PERL|RUBY|GEM_|BUNDLE_|LUA_|PHP_INI|DOTNET_|CORECLR_|DENO_|BUN_)/,
  /^NODE_(OPTIONS|PATH|COMPILE_CACHE|REPL_EXTERNAL_MODULE)$/,
  /^(_JAVA|JDK_JAVA|JAVA_TOOL)_OPTIONS$|^JAVA_(HOME|OPTS)$/,
  /^(npm_config_.*|fprocess|function_process)$/i,
];

/** The shell that starts a replica would drop any other name. */
const PORTABLE_NAME = /^[A-Za-z_]\w*$/;

export function deploymentMaySet(name: string): boolean {
  return PORTABLE_NAME.test(name) && !CHOOSES_CODE.some((pattern) => pattern.test(name));
}

export function inheritedEnvironment(): Record<string, string> {
  return Object.fromEntries(INHERITED.flatMap((name) => (process.env[name] ? [[name, process.env[name]]] : [])));
}
