"""The `arm` and `cameras` sections of a robot file. The base frame is that of the URDF's base link, z up."""

from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, ValidationError, model_validator

from ..config import Config
from ..devices import COLOUR_ONLY, DeviceSpec
from ..geometry import NonNegative, Positive, Real
from ..space import Block, Placement, Point3

Small = Annotated[float, Field(gt=0, le=0.5)]

MAX_CAMERA_M = 10
SLIDE_M_PER_RAD = 0.1  # for a sliding joint, this counts as a radian in every margin and tolerance


class GripperSpec(Config):
    """Two flat fingers. They close along the tool's x axis, and end at z = 0; z points out of the hand."""

    max_width_m: Annotated[float, Field(ge=0, le=0.5)]
    finger_length_m: Small
    finger_width_m: Small = 0.016  # along y
    finger_thickness_m: Small = 0.008
    fixed_jaw: bool = False  # one finger's face stays at x = 0, and the other opens towards +x
    max_force_n: Positive = 10.0
    speed_mps: Positive = 0.12

    def faces_m(self, width_m: float) -> tuple[float, float]:
        """Where the fingers' inner faces are along x."""
        return (0.0, width_m) if self.fixed_jaw else (-width_m / 2, width_m / 2)


class TineSpec(Config):
    """A rod in place of fingers. It ends at the tool's z = 0."""

    radius_m: Annotated[float, Field(gt=0, le=0.05)]
    length_m: Small

    def as_fingers(self) -> GripperSpec:
        """Two that never open fill the same room, so whatever checks or draws a hand serves a tine too."""
        return GripperSpec(
            max_width_m=0,
            finger_length_m=self.length_m,
            finger_width_m=2 * self.radius_m,
            finger_thickness_m=self.radius_m,
        )


class Workspace(Config):
    """The box that the tool stays in."""

    low_m: Point3
    high_m: Point3

    @model_validator(mode="after")
    def _has_room(self) -> Self:
        if any(low >= high for low, high in zip(self.low_m, self.high_m, strict=True)):
            raise ValueError("each of low_m must be under its high_m")
        return self


class ArmSafety(Config):
    workspace: Workspace
    joint_margin_rad: NonNegative = 0.03
    table_clearance_m: NonNegative = 0.015
    max_tracking_rad: Annotated[float, Field(ge=0.02, le=1)] = 0.25  # between a setpoint and its joint
    max_load: Annotated[float, Field(gt=0, le=1)] = 0.9  # a share of a joint's most torque
    keep_out: Annotated[tuple[Block, ...], Field(max_length=64)] = ()


class ArmSpec(DeviceSpec):
    urdf: str
    base_link: str | None = None
    tip_link: str | None = None
    tool: Placement = Placement()  # in the tip link's frame
    mount: Placement = Placement()  # the arm's base frame, in that of the base which carries it
    tine: TineSpec | None = None
    gripper: GripperSpec  # left out where there is a tine
    home_rad: Annotated[tuple[Real, ...], Field(min_length=1, max_length=16)]  # clear of the cameras' view
    link_radius_m: Small = 0.025  # of links to which the URDF gives no primitive collision shape
    table_z_m: Real = 0.0
    max_speed_rps: Positive = 1.5
    max_accel_rps2: Positive = 6.0
    max_jerk_rps3: Positive = 60.0
    backlash_rad: Annotated[float, Field(ge=0, le=0.03)] = 0.0  # from one flank to the other
    lag_s: Annotated[float, Field(ge=0, le=0.5)] = 0.04  # of a moving joint behind its setpoint
    safety: ArmSafety

    @model_validator(mode="before")
    @classmethod
    def _tine_as_fingers(cls, data: Any) -> Any:
        if not isinstance(data, dict) or data.get("gripper"):
            return data
        try:
            return data | {"gripper": TineSpec.model_validate(data.get("tine")).as_fingers()}
        except ValidationError:  # the field's own check reports it, with its line
            return data

    @model_validator(mode="after")
    def _has_one_tool(self) -> Self:
        if self.tine and self.gripper != self.tine.as_fingers():
            raise ValueError("the tool is a `gripper` or a `tine`; set the other to null")
        if not (self.tine or self.gripper.max_width_m):
            raise ValueError("gripper.max_width_m must be above 0; a tool without fingers is a `tine`")
        return self


class ArmCameraSpec(DeviceSpec):
    """Roughly where a camera is, in the frame that it is fixed to. `zenrig calibrate` finds the rest."""

    on: Literal["base", "tool"] = "base"
    xyz_m: Point3
    looks_at_m: Point3
    up: Point3 = (0.0, 0.0, 1.0)  # the way that the image's top points

    @model_validator(mode="after")
    def _has_a_view(self) -> Self:
        if np.abs(self.xyz_m).max() > MAX_CAMERA_M:
            raise ValueError(f"`xyz_m` puts the camera over {MAX_CAMERA_M} m away; give it in metres")
        if np.linalg.norm(np.cross(np.subtract(self.looks_at_m, self.xyz_m), self.up)) < 1e-6:
            raise ValueError(
                "the camera must look somewhere, and not along `up`; give `up` another direction"
            )
        return self

    @property
    def has_depth(self) -> bool:
        return self.driver not in COLOUR_ONLY and self.params.get("depth") is not False

    def mount_from_optical(self) -> np.ndarray:
        """The optical frame has x right, y down and z along the view."""
        forward = np.subtract(self.looks_at_m, self.xyz_m)
        right = np.cross(forward, self.up)
        axes, pose = np.column_stack((right, np.cross(forward, right), forward)), np.eye(4)
        pose[:3, :3], pose[:3, 3] = axes / np.linalg.norm(axes, axis=0), self.xyz_m
        return pose
