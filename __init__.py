"""zenrig: a robot autonomy stack in Python, without ROS.

Each public name is imported when it is first used, so `import zenrig` loads neither numba nor OpenCV.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .core.arm.chain import Chain as Chain
    from .core.arm.chain import Unreachable as Unreachable
    from .core.config import Config as Config
    from .core.errors import ConfigError as ConfigError
    from .core.errors import GoalFailed as GoalFailed
    from .core.errors import GoalInterrupted as GoalInterrupted
    from .core.errors import JobError as JobError
    from .core.errors import SchemaError as SchemaError
    from .core.errors import ZenrigError as ZenrigError
    from .core.geometry import Pose2 as Pose2
    from .core.kernels.astar import astar as astar
    from .core.kernels.dbscan import dbscan as dbscan
    from .core.kernels.icp import icp_2d as icp_2d
    from .core.kernels.icp import icp_3d as icp_3d
    from .core.messages import topics as topics
    from .core.messages.goal import Done as Done
    from .core.messages.goal import Goal as Goal
    from .core.messages.message import Array as Array
    from .core.messages.message import Message as Message
    from .core.messages.message import Record as Record
    from .core.messages.motion import Velocity as Velocity
    from .core.messages.navigation import PoseEstimate as PoseEstimate
    from .core.messages.sensors import Frame as Frame
    from .core.messages.sensors import Imu as Imu
    from .core.messages.sensors import LaserScan as LaserScan
    from .core.messages.sensors import Odometry as Odometry
    from .core.messages.topic import Topic as Topic
    from .core.runtime.node import Node as Node
    from .core.runtime.ports import Input as Input
    from .core.runtime.ports import Output as Output
    from .core.runtime.ports import every as every
    from .core.runtime.ports import on as on
    from .core.runtime.ports import serve as serve
    from .core.runtime.tasks import resumable as resumable
    from .core.skills import base as skills  # noqa: F401
    from .core.skills.client import connect as connect
    from .core.skills.registry import Operator as Operator
    from .core.skills.registry import skill as skill
    from .tools.regression import assert_replays as assert_replays
    from .tools.scenarios.batch import Trial as Trial
    from .tools.scenarios.batch import run_trials as run_trials
    from .tools.scenarios.file import load_scenario as load_scenario
    from .tools.scenarios.trial import run_scenario as run_scenario

_EXPORTS = {
    "core.arm.chain": ("Chain", "Unreachable"),
    "core.config": ("Config",),
    "core.errors": ("ConfigError", "GoalFailed", "GoalInterrupted", "JobError", "SchemaError", "ZenrigError"),
    "core.geometry": ("Pose2",),
    "core.kernels.astar": ("astar",),
    "core.kernels.dbscan": ("dbscan",),
    "core.kernels.icp": ("icp_2d", "icp_3d"),
    "core.messages.goal": ("Done", "Goal"),
    "core.messages.message": ("Array", "Message", "Record"),
    "core.messages.motion": ("Velocity",),
    "core.messages.navigation": ("PoseEstimate",),
    "core.messages.sensors": ("Frame", "Imu", "LaserScan", "Odometry"),
    "core.messages.topic": ("Topic",),
    "core.messages.topics": ("topics",),
    "core.runtime.node": ("Node",),
    "core.runtime.ports": ("Input", "Output", "every", "on", "serve"),
    "core.runtime.tasks": ("resumable",),
    "core.skills.base": ("skills",),
    "core.skills.client": ("connect",),
    "core.skills.registry": ("Operator", "skill"),
    "tools.scenarios.batch": ("Trial", "run_trials"),
    "tools.scenarios.file": ("load_scenario",),
    "tools.regression": ("assert_replays",),
    "tools.scenarios.trial": ("run_scenario",),
}
_MODULES = {name: module for module, names in _EXPORTS.items() for name in names}
__all__ = list(_MODULES)  # pyright: ignore[reportUnsupportedDunderAll]


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = import_module(f".{_MODULES[name]}", __name__)
    globals()[name] = module if name in ("topics", "skills") else getattr(module, name)
    return globals()[name]


def __dir__() -> list[str]:
    return sorted(_MODULES)
