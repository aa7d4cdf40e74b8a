"""Finds AprilTags in the camera's frames and publishes where they stand in the base frame."""

from ..core.errors import ConfigError
from ..core.messages import topics
from ..core.messages.sensors import MAX_SIGHTINGS, Frame, TagSightings
from ..core.runtime.node import Node
from ..core.runtime.ports import Output, on
from ..core.runtime.setup import Setup
from ..core.vision.mount import base_from_optical
from ..core.vision.tag_pose import locate_tag
from ..core.vision.tags import find_tags


class Tags(Node):
    sightings = Output(topics.TAGS)

    @classmethod
    def prepare(cls, setup: Setup) -> None:
        if setup.robot.camera is None:
            raise ConfigError("the tags node needs the robot's `camera` section, which says where it looks")

    @on(topics.CAMERA)
    def detect(self, frame: Frame) -> None:
        assert self.robot.camera
        mount, size_m = base_from_optical(self.robot.camera), self.site.landmarks.tag_size_m
        located = (locate_tag(tag, frame.intrinsics, size_m, mount) for tag in find_tags(frame.rgb))
        tags = tuple(tag for tag in located if tag)[:MAX_SIGHTINGS]
        self.sightings.publish(TagSightings(stamp_s=frame.stamp_s, tags=tags))
