import { NODE_TOPICS } from "../../../adapters/agent/report.ts";
import { countOf, formatDuration, quote } from "../../../util/format.ts";
import type { Facts } from "../facts.ts";
import { finding, given, type Outcome, ok, reached } from "../outcome.ts";
import { nodesInPrometheus } from "./node-states.ts";

const nameOf = (user: string | null): string => (user === null ? "an anonymous client" : `the user ${quote(user)}`);

export function brokerLogin({ broker }: Facts): Outcome[] {
  return reached(broker.session, ({ user }) => [ok(`the broker admits ${nameOf(user)}`)]);
}

export function anonymousAccess({ broker }: Facts): Outcome[] {
  return given(broker.admitsAnonymous, (admitted) => [
    admitted
      ? finding("the broker admits clients without a login", "set allow_anonymous false and a password_file")
      : ok("the broker refuses clients without a login"),
  ]);
}

export function brokerAcl({ broker, prometheus }: Facts): Outcome[] {
  return given(broker.session, ({ user, echoed, reports, listened }) => {
    const stray = echoed
      ? finding(
          `${nameOf(user)} can publish and read on a topic that nothing uses, so no ACL confines it`,
          "set an acl_file that lists each user's topics, or, if this user is meant to do anything, check with another",
        )
      : ok(`${nameOf(user)} is kept from a topic that nothing uses; other users' rights cannot be seen`);
    // Silence alone could be the agents'. It takes a second witness to lay it on the ACL.
    const reporting = [...nodesInPrometheus(prometheus).values()].filter(({ up }) => up).length;
    if (reports.size > 0 || reporting === 0) return [stray];
    const deaf = finding(
      `${nameOf(user)} heard no report in ${formatDuration(listened)}, though Prometheus has ${countOf(reporting, "node")} reporting`,
      `allow it \`topic read ${NODE_TOPICS.filter}\`, or give a --wait above the agents' interval`,
    );
    return [stray, deaf];
  });
}
