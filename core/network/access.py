"""Who may do what, as rules for Zenoh's access control. A certificate's common name is ROBOT/ROLE."""

from collections.abc import Iterable
from typing import Any, Literal

Role = Literal["viewer", "operator", "host", "router"]

ORDERS = (
    *("cmd/*", "goal/*", "safety/halt", "safety/estop", "safety/reset", "safety/ask_reset"),
    *("vision/look", "vision/snapshot_wanted", "sim/carry", "sim/cable", "sim/upset"),
)
RESULTS = "goal/$*_status"


def common_name(robot: str, role: Role) -> str:
    return f"{robot}/{role}"


def access_control(robots: Iterable[str]) -> dict[str, Any]:
    """Whatever is not allowed here is denied. `ingress` is what the certificate's holder sends."""
    rules, subjects, policies = [], [], []

    def rule(robot: str, flow: str, messages: str, keys: Iterable[str], permission: str = "allow") -> str:
        rules.append(
            {
                "id": f"{robot}/{len(rules)}",
                "flows": [flow],
                "messages": messages.split(),
                "key_exprs": [f"{robot}/{key}" for key in keys],
                "permission": permission,
            }
        )
        return rules[-1]["id"]

    for robot in robots:
        watch = [
            rule(robot, "ingress", "declare_subscriber query", ["**"]),
            rule(robot, "egress", "put reply declare_subscriber declare_queryable", ["**"]),
        ]
        command = [rule(robot, "ingress", "put", ORDERS), rule(robot, "ingress", "put", [RESULTS], "deny")]
        serve = [
            rule(robot, "ingress", "put reply declare_queryable", ["**"]),
            rule(robot, "egress", "query", ["**"]),
        ]
        granted: dict[Role, list[str]] = {"viewer": watch, "operator": watch + command, "host": watch + serve}
        for role, ids in granted.items():
            name = common_name(robot, role)
            subjects.append({"id": name, "cert_common_names": [name]})
            policies.append({"subjects": [name], "rules": ids})
    lists = {"rules": rules, "subjects": subjects, "policies": policies}
    return {"enabled": True, "default_permission": "deny", **lists}
