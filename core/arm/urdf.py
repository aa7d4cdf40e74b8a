"""The serial chain between two links of a URDF's tree."""

import math
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from ..errors import ConfigError
from ..files import read_bytes
from ..kernels.arm_forward import MAX_JOINTS
from ..space import apply, pose_from
from .linkage import LARGEST, Joint, Linkage, Variable
from .urdf_file import MAX_BYTES, Element, parse_robot

_MOVING = ("revolute", "continuous", "prismatic")
_LISTED = 100  # names in one message


def read_linkage(path: Path, base: str | None, tip: str | None) -> Linkage:
    return _chain(path, _Tree(parse_robot(path, read_bytes(path, MAX_BYTES))), base, tip)[0]


def read_solids(
    path: Path, content: bytes, base: str | None, tip: str | None
) -> tuple[Linkage, list[list[float]], float]:
    """The chain, and a capsule round each primitive collision shape of its links and of those fixed to them.

    A capsule is the number of moving joints before it, its two ends in the last one's frame, and its radius.
    Last comes the lowest `velocity` of a joint, or inf. Exporters write 0 where they know none.
    """
    tree = _Tree(parse_robot(path, content))
    linkage, base, steps = _chain(path, tree, base, tip)
    if any(direction < 0 for _, direction in steps):
        raise ConfigError(f"{path}: an arm's tip link must hang from its base link, {base!r}")
    on_chain, capsules = {id(joint) for joint, _ in steps}, []
    links = [(base, 0, np.eye(4))]
    for link, frame, frame_from_link in links:
        for shape in tree.links[link].all("collision"):
            if capsule := _capsule(shape.child("geometry")):
                ends_m = apply(
                    frame_from_link @ _origin(shape.child("origin")), np.outer((-1, 1), capsule[0])
                )
                capsules.append([frame, *ends_m.ravel().tolist(), capsule[1]])
        for child in tree.below.get(link, ()):
            joint = tree.above[child]
            if joint.text("type") == "fixed":
                links.append((child, frame, frame_from_link @ _origin(joint.child("origin"))))
            elif id(joint) in on_chain:
                links.append((child, frame + 1, np.eye(4)))
    moving = (joint for joint, _ in steps if joint.text("type") != "fixed")
    speeds = (joint.child("limit").numbers("velocity", "0", math.inf)[0] for joint in moving)
    return linkage, capsules, min((speed for speed in speeds if speed > 0), default=math.inf)


def _capsule(geometry: Element) -> tuple[list[float], float] | None:
    """From the middle to one end, and the radius. None for a mesh."""
    for round_ in (*geometry.all("cylinder"), *geometry.all("capsule"), *geometry.all("sphere")):
        return [0, 0, round_.numbers("length", "0")[0] / 2], abs(round_.numbers("radius", "0")[0])
    for box in geometry.all("box"):
        halves_m = np.abs(box.numbers("size", "0 0 0")) / 2
        along = np.arange(3) == halves_m.argmax()
        return (halves_m * along).tolist(), math.hypot(*halves_m[~along])
    return None


def _chain(
    path: Path, tree: "_Tree", base: str | None, tip: str | None
) -> tuple[Linkage, str, list[tuple[Element, int]]]:
    for role, name in (("base", base), ("tip", tip)):
        if name is not None and name not in tree.links:
            raise ConfigError(f"{path}: unknown {role} link {name!r}; choose from {_listed(tree.links)}")
    if base is None:
        roots = [
            link for link in (tree.links if tip is None else tree.lineage(tip)) if link not in tree.above
        ]
        base = _only(path, "base", [root for root in roots if root in tree.below] or roots)
    if tip is None:
        tip = _only(path, "tip", tree.moving_ends(base))
    up, down = tree.lineage(base), tree.lineage(tip)
    if up[-1] != down[-1]:
        raise ConfigError(f"{path}: no joints connect {base!r} and {tip!r}")
    while up and down and up[-1] == down[-1]:
        del up[-1], down[-1]
    steps = [(tree.above[link], -1) for link in up] + [(tree.above[link], 1) for link in reversed(down)]
    linkage = _fold(tree, steps)
    if not linkage.joints:
        raise ConfigError(f"{path}: no joint moves between {base!r} and {tip!r}")
    return linkage, base, steps


class _Tree:
    def __init__(self, robot: Element) -> None:
        self.links, self.joints = _by_name(robot.all("link")), _by_name(robot.all("joint"))
        self.above: dict[str, Element] = {}  # the joint that carries a link
        self.below: dict[str, list[str]] = {}
        for joint in self.joints.values():
            parent, child = (joint.child(end).text("link") for end in ("parent", "child"))
            for link in (parent, child):
                if link not in self.links:
                    raise joint.error(f"unknown link {link!r}; choose from {_listed(self.links)}")
            if child in self.above:
                raise joint.error(f"a second joint carries {child!r}; a URDF is a tree, without cycles")
            self.above[child] = joint
            self.below.setdefault(parent, []).append(child)
        rooted = set(self._descendants([link for link in self.links if link not in self.above]))
        for link, joint in self.above.items():
            if link not in rooted:
                raise joint.error(f"{link!r} hangs from a cycle of joints; a URDF is a tree")

    def lineage(self, link: str) -> list[str]:
        """From `link` up to its root."""
        links = [link]
        while links[-1] in self.above:
            links.append(self.above[links[-1]].child("parent").text("link"))
        return links

    def moving_ends(self, base: str) -> list[str]:
        """The last links of the branches that move against `base`."""
        moved = {base: False}
        for link in self._descendants([base]):
            for child in self.below.get(link, ()):
                moved[child] = moved[link] or self.above[child].text("type") != "fixed"
        return [link for link, moves in moved.items() if moves and link not in self.below]

    def leader(self, joint: Element) -> tuple[Element, float, float]:
        """The joint that drives this one, and the multiplier and offset from its position to ours."""
        multiplier, offset, seen = 1.0, 0.0, set()
        while joint.all("mimic"):
            mimic = joint.child("mimic")
            name = mimic.text("joint")
            if name not in self.joints:
                raise mimic.error(f"mimics the unknown joint {name!r}; choose from {_listed(self.joints)}")
            if name in seen or len(seen) > MAX_JOINTS:
                raise mimic.error(f"joints mimic each other in a cycle, or more than {MAX_JOINTS} in a row")
            seen.add(name)
            offset += multiplier * mimic.numbers("offset", "0")[0]
            multiplier *= mimic.numbers("multiplier", "1")[0]
            if max(abs(multiplier), abs(offset)) > LARGEST:
                raise mimic.error(f"the multipliers and offsets come to more than {LARGEST:g}")
            joint = self.joints[name]
        return joint, multiplier, offset

    def _descendants(self, links: list[str]) -> list[str]:
        for link in links:
            links.extend(self.below.get(link, ()))
        return links


def _fold(tree: _Tree, steps: list[tuple[Element, int]]) -> Linkage:
    """Merge the fixed joints into their neighbours. A step of -1 goes from child to parent."""
    moving = [joint for joint, _ in steps if joint.text("type") != "fixed"]
    if len(moving) > MAX_JOINTS:
        raise moving[MAX_JOINTS].error(f"a chain has at most {MAX_JOINTS} moving joints")
    variables = _variables(tree, moving)
    joints, previous_from_here = [], np.eye(4)
    for joint, direction in steps:
        parent_from_joint = _origin(joint.child("origin"))
        if direction > 0:
            previous_from_here = previous_from_here @ parent_from_joint
        if joint.text("type") != "fixed":
            leader, multiplier, offset = tree.leader(joint)
            axis, slides = direction * _axis(joint.child("axis")), joint.text("type") == "prismatic"
            joints.append(
                Joint(previous_from_here, axis, slides, variables[leader.text("name")], multiplier, offset)
            )
            previous_from_here = np.eye(4)
        if direction < 0:
            previous_from_here = previous_from_here @ np.linalg.inv(parent_from_joint)
    return Linkage(joints, previous_from_here)


def _variables(tree: _Tree, moving: list[Element]) -> dict[str, Variable]:
    """A mimic joint's limits narrow its leader's, unless that would leave no travel."""
    variables: dict[str, Variable] = {}
    for joint in moving:
        own_limits = _limits(joint)
        leader, multiplier, offset = tree.leader(joint)
        name = leader.text("name")
        variable = variables.setdefault(name, Variable(name, *_limits(leader)))
        if multiplier:
            lower, upper = sorted((limit - offset) / multiplier for limit in own_limits)
            lower, upper = max(lower, variable.lower), min(upper, variable.upper)
            if lower < upper:
                variables[name] = Variable(name, lower, upper)
    return variables


def _limits(joint: Element) -> tuple[float, float]:
    name, kind, limit = joint.text("name"), joint.text("type"), joint.child("limit")
    if kind not in _MOVING:
        raise joint.error(f"joint {name!r} is {kind}; a chain moves by {', '.join(_MOVING)} joints only")
    if kind == "continuous" or (joint.all("mimic") and not joint.all("limit")):
        return -math.inf, math.inf
    if not joint.all("limit"):
        raise joint.error(f"the {kind} joint {name!r} needs a <limit>")
    (lower,), (upper,) = limit.numbers("lower", "0", math.inf), limit.numbers("upper", "0", math.inf)
    if lower > upper or lower > LARGEST or upper < -LARGEST:
        raise limit.error(f"joint {name!r} has no position between its limits {lower:g} and {upper:g}")
    # Exporters write 1e16 and the like for "no limit".
    return -math.inf if lower < -LARGEST else lower, math.inf if upper > LARGEST else upper


def _origin(origin: Element) -> np.ndarray:
    return pose_from(np.array(origin.numbers("xyz", "0 0 0")), np.array(origin.numbers("rpy", "0 0 0")))


def _axis(axis: Element) -> np.ndarray:
    direction = axis.numbers("xyz", "1 0 0")
    if (length := math.hypot(*direction)) < 1e-9:
        raise axis.error("a moving joint's axis can't be zero")
    return np.array(direction) / length


def _by_name(elements: list[Element]) -> dict[str, Element]:
    named: dict[str, Element] = {}
    for element in elements:
        if named.setdefault(element.text("name"), element) is not element:
            raise element.error(f"a second {element.tag} named {element.text('name')!r}")
    return named


def _only(path: Path, role: str, links: list[str]) -> str:
    if not links:
        raise ConfigError(f"{path}: found no moving joint to make a chain of")
    if len(links) > 1:
        advice = f"pass {role}= (`{role}_link` in a robot file), such as one of {_listed(links)}"
        raise ConfigError(f"{path}: there are several branches, so {advice}")
    return links[0]


def _listed(names: Iterable[str]) -> str:
    ordered = sorted(names)
    return ", ".join(ordered[:_LISTED]) + (", ..." if len(ordered) > _LISTED else "")
