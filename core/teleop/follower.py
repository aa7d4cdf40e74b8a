"""Setpoints that keep up with a leader arm, and that the gate will pass wherever the leader goes."""

import math
from dataclasses import dataclass

import numpy as np

from ..arm.collision import Checker
from ..arm.model import ArmModel
from ..arm.stream import WINDOW
from ..messages.arm import GRIPPING, TICK_S, Contact, JointCommand, JointState, Step
from ..messages.message import Origin
from ..messages.teleop import LeaderState
from ..safety.arm_gate import Setpoint, trespass

SLOW = 0.3  # of the top speed, until the follower has caught up
CAUGHT_UP_RAD, LEFT_BEHIND_RAD = 0.05, 0.3
LEAST_PAD_M, SAG_RAD = 0.006, 0.04  # beyond the gate's rules; sag and backlash grow with the reach
LEASH = 0.7  # of the tracking error at which the gate stops the arm
_POSTURES = 200  # that are tried between the leader's and home


def approach(model: ArmModel, leader: LeaderState, width_m: float) -> Step:
    """To the leader's posture or, if that breaks a rule, to the first on the way home that breaks none."""
    for q in np.linspace(within_travel(model, leader), model.spec.home_rad, _POSTURES):
        contact = _under_tool(model, q)
        if not Checker(model, (), width_m, contact=contact, pad_m=_pad_m(contact)).breach(q):
            return Step(q_rad=q.tolist(), speed=SLOW, contact=contact)
    return Step(home=True, speed=SLOW)


def within_travel(model: ArmModel, leader: LeaderState) -> np.ndarray:
    margin = (model.spec.safety.joint_margin_rad + 0.001) * np.array(model.radians)
    return np.clip(leader.q_rad, model.chain.lower + margin, model.chain.upper - margin)


def _under_tool(model: ArmModel, q: np.ndarray) -> Contact:
    """The hand may come down to the table wherever it is, since a person means to pick things up."""
    return Contact(centre_m=model.chain.fk(q)[:2, 3].tolist())


def _pad_m(under_tool: Contact) -> float:
    return max(LEAST_PAD_M, SAG_RAD * math.hypot(*under_tool.centre_m))


@dataclass
class Follower:
    model: ArmModel
    q: np.ndarray  # the last setpoint
    width_m: float
    keeps_grip: bool  # until the leader's trigger has closed as far as the fingers
    speeds_rps: np.ndarray
    slow: bool = True
    streaming: bool = False
    edge: str = ""  # the rule that keeps it from the leader
    origin: Origin = "person"

    @classmethod
    def taking_over(cls, model: ArmModel, arm: JointState) -> "Follower":
        q = np.array(arm.target_rad)
        return cls(model, q, arm.target_width_m or 0.0, arm.grip_load >= GRIPPING, np.zeros(len(q)))

    def step(self, leader: LeaderState, arm: JointState, elapsed_s: float) -> JointCommand:
        model, step_s = self.model, min(max(elapsed_s, 1e-3), 2 * TICK_S)
        goal, contact, before = within_travel(model, leader), _under_tool(model, self.q), self.q
        self.edge, self.streaming = "", True
        stride = self._stride(goal, arm, step_s)
        pad_m = _pad_m(contact)
        checker = Checker(model, (), self.width_m, None, contact, pad_m=pad_m)

        def command(q: np.ndarray, width_m: float | None = None) -> JointCommand:
            return JointCommand(q_rad=q.tolist(), width_m=width_m, contact=contact, origin=self.origin)

        def passes(q: np.ndarray, width_m: float | None = None) -> bool:
            breach = checker.worsening(before, q)
            held = Setpoint(tuple(before.tolist()), self.width_m)
            stop = None if breach else trespass(model, command(q, width_m), held, arm.width_m)
            self.edge = self.edge or (breach.text if breach else stop.cause if stop else "")
            return not (breach or stop)

        if passes(before + stride):
            self.q = before + stride
        elif self._gap_rad(goal) < LEFT_BEHIND_RAD or not checker.worsening(before, goal):
            # Joint by joint, so that it slides along the edge. It waits for a leader that is far beyond it.
            for own in np.diag(stride)[stride != 0]:
                self.q = next((q for q in (self.q + own, self.q + own / 4) if passes(q)), self.q)
        if (width_m := self._width_m(leader, arm, step_s)) > self.width_m:
            opened = Checker(model, (), width_m, None, contact, pad_m=0.75 * pad_m)
            if breach := opened.breach(self.q):  # an opening finger may near an edge too
                self.edge, width_m = breach.text, self.width_m
        if width_m != self.width_m and passes(self.q, width_m):
            self.width_m = width_m
        self.speeds_rps = (self.q - before) / step_s
        gap_rad = self._gap_rad(goal)
        self.slow = gap_rad > CAUGHT_UP_RAD if self.slow else bool(self.edge) and gap_rad > LEFT_BEHIND_RAD
        return command(self.q, self.width_m)

    def hold(self) -> JointCommand:
        """It ends the stream. Whatever follows begins slowly."""
        self.slow, self.streaming, self.speeds_rps = True, False, np.zeros(len(self.q))
        return JointCommand(q_rad=self.q.tolist(), last=True, origin=self.origin)

    def _gap_rad(self, goal: np.ndarray) -> float:
        return float(np.abs((goal - self.q) / self.model.radians).max())

    def _stride(self, goal: np.ndarray, arm: JointState, step_s: float) -> np.ndarray:
        """Straight for the goal. It speeds up gently, and runs ahead of neither the gate nor the joints."""
        spec, way = self.model.spec, goal - self.q
        sense = np.sign(way)
        gained_rps = np.maximum(sense * self.speeds_rps, 0) + spec.max_accel_rps2 * step_s
        top_rps = spec.max_speed_rps * (SLOW if self.slow else 1)
        unconfirmed = WINDOW * TICK_S * spec.max_speed_rps - sense * (self.q - (arm.target_rad or arm.q_rad))
        leash = LEASH * spec.safety.max_tracking_rad * np.array(self.model.radians)
        limits = (gained_rps * step_s, unconfirmed, leash - sense * (self.q - arm.q_rad))
        return sense * np.clip(np.min([np.abs(way), *limits], axis=0), 0, top_rps * step_s)

    def _width_m(self, leader: LeaderState, arm: JointState, step_s: float) -> float:
        gripper = self.model.spec.gripper
        wanted_m, stride_m = leader.opening * gripper.max_width_m, gripper.speed_mps * step_s
        self.keeps_grip = self.keeps_grip and wanted_m > arm.width_m
        if self.keeps_grip:
            return self.width_m
        if wanted_m <= self.width_m:
            return max(wanted_m, self.width_m - stride_m)
        return min(wanted_m, max(self.width_m, arm.width_m) + stride_m)  # a squeeze ends at once
