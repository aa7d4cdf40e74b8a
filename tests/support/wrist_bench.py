"""Readings and setpoints for the arm's guard. Only the SO-101's last joint moves: its home is 0."""

from built_in import setup_of
from zenrig.core.messages.arm import JointCommand, JointState
from zenrig.core.safety import rules
from zenrig.core.safety.arm_guard import ArmGuard

ARM = setup_of("so101").arm
ESTOP = rules.ESTOP(detail="a cat")


def rolled(roll_rad):
    return (*ARM.spec.home_rad[:4], roll_rad)


def at(roll_rad=0.0, load=0.0, **fields):
    usual = {"q_rad": rolled(roll_rad), "width_m": 0.05, "loads": (0, 0, 0, 0, load), "powered": True}
    return JointState(**usual | fields)


def to(roll_rad=0.0, **fields):
    return JointCommand(**{"q_rad": rolled(roll_rad)} | fields)


def ready(first=None, now_s=0.0, kind=None, model=ARM):
    guard = (kind or ArmGuard)(model, latch_known=True)
    guard.read(first or at(), now_s)
    return guard


def roll_of(guard):
    return guard.holding.q_rad[-1]


def step(guard, now_s, command=None, reading=None):
    """A reading, a setpoint and the rule that is then in force."""
    guard.read(reading or at(), now_s)
    if command:
        guard.offer(command, now_s)
    why = guard.decide(now_s)
    return why and why.rule
