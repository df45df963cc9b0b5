// What the test does with each command of the manual. The first pattern that fits its arguments decides.
import { traceOf } from "./desk.js";

/** These are only parsed. */
export const NOT_RUN = [
  [/^cluster (up|down|backup|restore|deploy|credentials|logs|open)\b/, "needs a cluster"],
  [/ --cluster /, "needs a cluster"],
  [/^cluster flash /, "needs a card or a vendor's image"],
  [/^demo\b/, "takes minutes; test/loop runs short ones"],
  [/^experiment /, "takes minutes; test/traffic/experiment runs short ones"],
  [/^simulate paper\b/, "takes most of a minute of CPU"],
];

/** Each thread would compile the engine anew, which costs more than these short runs do. */
const ONE_THREAD = ["--workers", "1"];
const OBSERVATION = `${JSON.stringify({ time: 0, targets: { gatherer: { rate: 2, replicas: 1, ready: 1 } } })}\n`;

/**
 * These need only files. A rule may `add` arguments, `replace` the values of flags that are there, bring `files`, give
 * `input`, and name what the output `shows`. The flags in `written` have addresses that are only copied into a file.
 */
export const ALONE = [
  // The trace must last until the node is back.
  [/^backtest .*--fail /, { files: { "requests.csv": traceOf(190) }, replace: { "--peak": "1" }, add: ONE_THREAD }],
  [/^backtest .*--tune/, { replace: { "--peak": "2" }, add: ["--policy", "hpa:rate", ...ONE_THREAD] }],
  [/^backtest (?!--config)/, { add: ONE_THREAD }],
  [/^simulate .*--sweep /, { add: ["--requests", "2000", ...ONE_THREAD] }],
  [/^simulate /, {}],
  [/^calibrate --trace /, {}],
  [/^decide /, { input: OBSERVATION, shows: /"replicas":\d/ }],
  [/^cluster init /, { written: ["--manager", "--gateway"] }],
  [/^cluster inventory\b/, {}],
];

/**
 * These talk to a site. A page's daemon runs until the page ends or a rule `stopsDaemon`. Any other command that `serves`
 * is stopped once it `shows` that it does.
 */
export const ON_SITE = [
  [/^init /, (site) => ({ replace: { "--gateway": site.gateway, "--prometheus": site.prometheus } })],
  [/^run /, () => ({ isDaemon: true })],
  [/^(status|pause|pin|resume) /, (site) => ({ replace: { "--url": site.daemon } })],
  [/^explain /, () => ({ replace: { "--at": "0s" } })],
  [/^report /, () => ({})],
  // It reads the files, which a running daemon writes only every five minutes.
  [/^journal /, () => ({ stopsDaemon: true })],
  [
    /^doctor /,
    (site) => ({
      replace: { "--url": site.daemon, "--broker": site.lockedBroker, "--docker-socket": site.dockerStandIn },
    }),
  ],
  [/^backtest --config .*--nodes /, (site) => ({ replace: { "--url": site.daemon }, add: ONE_THREAD })],
  [/^backtest --config /, () => ({ add: ["--policy", "predictive", ...ONE_THREAD] })],
  [/^calibrate --config /, () => ({})],
  [/^agent /, (site) => ({ replace: { "--broker": site.lockedBroker }, serves: true, shows: /pi-1/ })],
  [
    /^local /,
    (site) => ({ stopsDaemon: true, add: ["--listen", new URL(site.daemon).host], serves: true, shows: /http:/ }),
  ],
  [/^vehicles /, (site) => ({ replace: { "--broker": site.openBroker, "--duration": "1s", "--speed": "600" } })],
];

export function ruleFor(args) {
  for (const list of [NOT_RUN, ALONE, ON_SITE]) {
    const [, rule] = list.find(([pattern]) => pattern.test(args.join(" "))) ?? [];
    if (rule) return { list, rule };
  }
  return null;
}
