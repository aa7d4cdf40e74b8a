"""The table of built-in topics and goals."""

from typing import Any

from .agent import Answer, Enact, Inquiry, Outlook, Say, StandingRules, Trace
from .arm import Jog, JointCommand, JointState, Move, Moved, Replay, Taught, Teach
from .calibration import Amend, Calibrate, Findings, Sampled, TakeSample, TargetWanted
from .claw import ClawMoved, ClawState, MoveClaw
from .errands import Dock, Docked, Route, RouteResult
from .fetching import Fetch, Handled, Park, Parked, PutDown, Take
from .goal import Done, Goal
from .interlock import ArmReport, BaseReport
from .learned import Perform, Performed
from .log import LogLine
from .mapping import Explore, Explored, MapUpdate, NamedPlace, NamePlace, SavedMap, SaveMap
from .motion import DeviceReport, EStop, Halt, HaltRequest, Reset, SafetyStatus, Velocity
from .navigation import Arrival, FollowPath, GoTo, Particles, Path, PoseEstimate, SetPose, Tracks
from .perception import Calibration, CameraFrame, Holding, Look, Observe, Observed, Things
from .picking import Pick, Picked, Place, Push, Put
from .pictures import (
    Aim,
    Glimpse,
    Jaws,
    PutAt,
    Seize,
    Seized,
    ShowTable,
    Snapshot,
    SnapshotWanted,
    TablePicture,
    Withdraw,
)
from .policy import PolicyRun, RunPolicy
from .sensors import Frame, Imu, LaserScan, Odometry, TagSightings
from .simulation import SimArm, SimCable, SimCarry, SimMotors, SimServos, SimState, SimUpset
from .teleop import Demonstrate, LeaderState, Teleoperate
from .topic import Topic
from .weeding import Bed, FinderChange, Sightings, Weeded, WeedRow

LIDAR = Topic("sensor/lidar", LaserScan, depth=4, stale_s=0.35)
ODOMETRY = Topic("sensor/odometry", Odometry, depth=32, stale_s=0.3)
IMU = Topic("sensor/imu", Imu, depth=32, stale_s=0.3)
BASE_IMU = Topic("sensor/base_imu", Imu, depth=32, stale_s=0.3)  # from a base's own, to the imu's driver
CAMERA = Topic("sensor/camera", Frame, depth=1, priority="bulk", stale_s=1.0, recorded=False)
SNAPSHOT_WANTED = Topic("vision/snapshot_wanted", SnapshotWanted, stale_s=1.0, max_bytes=1024)
SNAPSHOTS = Topic("vision/snapshots", Snapshot, depth=8)
TAGS = Topic("vision/tags", TagSightings, depth=4, stale_s=1.0)

POSE = Topic("nav/pose", PoseEstimate, stale_s=0.4)
PARTICLES = Topic("nav/particles", Particles, depth=1)
PATH = Topic("nav/path", Path, depth=2, latched=True)
MAP = Topic("nav/map", MapUpdate, depth=1, latched=True)
TRACKS = Topic("nav/tracks", Tracks, depth=2, stale_s=0.5)

CMD_VELOCITY = Topic("cmd/velocity", Velocity, priority="control", stale_s=0.25, max_bytes=1024)
SAFETY = Topic("safety/status", SafetyStatus, priority="control", latched=True, stale_s=1.0)
DEVICES = Topic("sensor/trouble", DeviceReport, stale_s=1.5, max_bytes=8192)
LOG = Topic("log/text", LogLine, depth=64)

JOINTS = Topic("sensor/joints", JointState, depth=32, stale_s=0.2)
LEADER = Topic("sensor/leader", LeaderState, stale_s=0.08)
CMD_JOINTS = Topic("cmd/joints", JointCommand, priority="control", stale_s=0.1, max_bytes=4096)
CMD_JOG = Topic("cmd/jog", Jog, priority="control", stale_s=0.25, max_bytes=1024)
CAMERAS = Topic("sensor/cameras", CameraFrame, depth=4, priority="bulk", stale_s=3.0, recorded=False)
LOOK = Topic("vision/look", Look)
GLIMPSES = Topic("vision/glimpses", Glimpse, depth=8)
THINGS = Topic("vision/things", Things, depth=2, latched=True, stale_s=3.0)
HOLDING = Topic("arm/holding", Holding, latched=True)
CALIBRATION = Topic("arm/calibration", Calibration, latched=True)
TARGET_WANTED = Topic("arm/target_wanted", TargetWanted, latched=True)

# On a robot with a base and an arm, `drive` publishes SAFETY for both.
ARM_SAFETY = Topic("safety/arm_status", SafetyStatus, priority="control", latched=True, stale_s=1.0)
ARM_REPORT = Topic("safety/arm_report", ArmReport, priority="control", stale_s=0.3)
BASE_REPORT = Topic("safety/base_report", BaseReport, priority="control", stale_s=0.3)

SIGHTINGS = Topic("weeds/sightings", Sightings, depth=4, stale_s=0.5, max_bytes=2**21)
FINDER = Topic("cmd/finder", FinderChange, max_bytes=4096)
BED = Topic("weeds/bed", Bed, depth=2, stale_s=0.5)

CLAW = Topic("claw/state", ClawState, stale_s=1.0)

TRACE = Topic("agent/trace", Trace, depth=4, latched=True)
RULES = Topic("agent/rules", StandingRules, depth=2, latched=True)

SIM_STATE = Topic("sim/state", SimState, depth=32, stale_s=0.2)
SIM_MOTORS = Topic("sim/motors", SimMotors, priority="control", stale_s=0.3, max_bytes=1024)
SIM_CARRY = Topic("sim/carry", SimCarry)
SIM_CABLE = Topic("sim/cable", SimCable)
SIM_ARM = Topic("sim/arm", SimArm, depth=32, stale_s=0.2)
SIM_SERVOS = Topic("sim/servos", SimServos, priority="control", stale_s=0.3, max_bytes=4096)
SIM_UPSET = Topic("sim/upset", SimUpset)

GO_TO = Goal("goal/go_to", GoTo, Arrival, on_pause="restart")
FOLLOW_PATH = Goal("goal/follow_path", FollowPath, Arrival, on_pause="restart")
ROUTE = Goal("goal/route", Route, RouteResult, on_pause="wait")
DOCK = Goal("goal/dock", Dock, Docked, on_pause="restart")
OBSERVE = Goal("goal/observe", Observe, Observed, exclusive=False, max_bytes=2**17)
MOVE = Goal("goal/move", Move, Moved, exclusive=False, max_bytes=2**17, on_pause="restart")
MEASURE_ARM = Goal("goal/measure_arm", Done, Moved, exclusive=False)
END_JOG = Goal("goal/end_jog", Done, Moved, exclusive=False)
PICK = Goal("goal/pick", Pick, Picked, on_pause="wait")
PLACE = Goal("goal/place", Place, Put, on_pause="wait")
PUSH = Goal("goal/push", Push, Put, on_pause="wait")
SHOW_TABLE = Goal("goal/show_table", ShowTable, TablePicture, exclusive=False)
AIM = Goal("goal/aim", Aim, Jaws)
SEIZE = Goal("goal/seize", Seize, Seized)
PUT_AT = Goal("goal/put_at", PutAt, Done)
WITHDRAW = Goal("goal/withdraw", Withdraw, Done)
FETCH = Goal("goal/fetch", Fetch, Handled, on_pause="wait")
TAKE = Goal("goal/take", Take, Handled, on_pause="wait")
PUT = Goal("goal/put", PutDown, Handled, on_pause="wait")
PARK = Goal("goal/park", Park, Parked, on_pause="wait")
TEACH = Goal("goal/teach", Teach, Taught, exclusive=False, max_bytes=2**17)
REPLAY = Goal("goal/replay", Replay, Moved, on_pause="wait")
TELEOPERATE = Goal("goal/teleoperate", Teleoperate, Done, on_pause="restart")
DEMONSTRATE = Goal("goal/demonstrate", Demonstrate, Done, on_pause="restart")
RUN_POLICY = Goal("goal/run_policy", RunPolicy, PolicyRun, on_pause="restart")
CALIBRATE = Goal("goal/calibrate", Calibrate, Findings, max_bytes=2**17, on_pause="wait")
TAKE_SAMPLE = Goal("goal/take_sample", TakeSample, Sampled, max_bytes=2**17, on_pause="wait")
AMEND_CALIBRATION = Goal("goal/amend_calibration", Amend, Findings, exclusive=False, max_bytes=2**17)
SET_POSE = Goal("goal/set_pose", SetPose, Done)
EXPLORE = Goal("goal/explore", Explore, Explored, on_pause="restart")
NAME_PLACE = Goal("goal/name_place", NamePlace, NamedPlace, exclusive=False)
SAVE_MAP = Goal("goal/save_map", SaveMap, SavedMap, exclusive=False)
WEED_ROW = Goal("goal/weed_row", WeedRow, Weeded, on_pause="wait")
MOVE_CLAW = Goal("goal/move_claw", MoveClaw, ClawMoved, on_pause="restart")
PERFORM = Goal("goal/perform", Perform, Performed, on_pause="wait")
DO = Goal("goal/do", Say, Answer, exclusive=False, max_bytes=2**18)
ENACT = Goal("goal/enact", Enact, Answer, exclusive=False, max_bytes=2**18)
INQUIRE = Goal("goal/inquire", Inquiry, Outlook, exclusive=False, max_bytes=2**18)
HALT = Goal("safety/halt", HaltRequest, Halt, exclusive=False)
ESTOP = Goal("safety/estop", EStop, Done, exclusive=False, repeatable=True)
RESET = Goal("safety/reset", Reset, Done, exclusive=False)
ASK_RESET = Goal("safety/ask_reset", Done, Done, exclusive=False)  # it only tells a person

# What moves a base and its arm in turn.
ERRANDS: tuple[Goal[Any, Any], ...] = (FETCH, TAKE, PUT, PARK)
# Every goal that moves the robot.
MOTIONS = tuple(goal for goal in tuple(globals().values()) if isinstance(goal, Goal) and goal.on_pause)
# What can move an arm. A goal comes before those that it is made of.
ARM_MOTIONS: tuple[Goal[Any, Any], ...] = (
    *(PICK, PLACE, PUSH, AIM, SEIZE, PUT_AT, WITHDRAW),
    *(CALIBRATE, TAKE_SAMPLE, REPLAY, TELEOPERATE, DEMONSTRATE, RUN_POLICY, MOVE),
)
# A skill that uses one of these on a robot without that part fails at once.
ARM_ONLY = (
    *(goal.status for goal in ERRANDS),
    *(JOINTS, CMD_JOINTS, CMD_JOG, CAMERAS, THINGS, CALIBRATION),
    *(
        goal.status
        for goal in (*ARM_MOTIONS, OBSERVE, SHOW_TABLE, MEASURE_ARM, END_JOG, TEACH, AMEND_CALIBRATION)
    ),
)
WEEDER_ONLY = (SIGHTINGS, BED, WEED_ROW.status)
BASE_ONLY = (
    *(goal.status for goal in ERRANDS),
    *(LIDAR, ODOMETRY, POSE, MAP, CMD_VELOCITY),
    *(goal.status for goal in (GO_TO, FOLLOW_PATH, ROUTE, DOCK, SET_POSE, EXPLORE, NAME_PLACE, SAVE_MAP)),
)
