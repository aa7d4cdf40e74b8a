"""The robot file: body, devices, safety distances and nodes."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, ValidationError, ValidationInfo, field_validator, model_validator

from .agent.folder import read_folder
from .agent.settings import AgentSpec
from .arm.spec import ArmCameraSpec, ArmSpec
from .body import Body, Size
from .builtin import locate
from .config import Config, Document, first_problem
from .devices import DeviceSpec, Name
from .errors import ConfigError, unknown_name
from .geometry import ORIGIN, NonNegative, Pose2, Positive, Real
from .inputs import named_path
from .network.spec import AddressText, HostSpec
from .weeds.settings import WeedingSpec
from .wiring import Wiring

MAX_LAYERS = 16  # files that extend one another
NONE = "none"  # the driver of a device that the robot does not have

Kind = Literal["base", "arm", "both", "weeder"]


class BaseSpec(DeviceSpec):
    wheel_radius_m: Size
    track_m: Size
    max_speed_mps: Annotated[float, Field(gt=0, le=5)]
    max_turn_rps: Annotated[float, Field(gt=0, le=10)]
    accel_mps2: Positive = 1.0
    turn_accel_rps2: Positive = 4.0
    calibrated: bool = False  # `zenrig calibrate base` sets it, and `zenrig doctor` asks for it
    brake_mps2: Positive = 2.0  # what the base can be relied on to do; stopping distances follow from it
    wiring: Wiring = Wiring()


class MaskedSector(Config):
    """Beams that hit the robot's own parts: anticlockwise, as directions in the base frame."""

    from_rad: Real
    to_rad: Real


class LidarSpec(DeviceSpec):
    pose: Pose2 = ORIGIN
    upside_down: bool = False
    self_mask: tuple[MaskedSector, ...] = ()


class CameraSpec(DeviceSpec):
    pose: Pose2 = ORIGIN
    height_m: NonNegative = 0.2
    pitch_rad: Real = 0.0  # positive looks down


class ClawSpec(DeviceSpec):
    travel_s: Annotated[float, Field(ge=0.2, le=30)] = 1.0  # from closed to open
    relax_s: Annotated[float, Field(ge=0.2, le=3600)] | None = None  # it goes limp so long after a move


class SafetySpec(Config):
    """Distances between body and obstacle at which the gate acts."""

    slow_m: Positive = 1.0
    stop_m: Positive = 0.15
    latch_m: Positive = 0.05
    crawl_mps: Annotated[float, Field(gt=0, le=0.3)] = 0.1

    @model_validator(mode="after")
    def _is_ordered(self) -> Self:
        if not self.latch_m < self.stop_m < self.slow_m:
            raise ValueError("the distances must rise: latch_m < stop_m < slow_m")
        return self


class NodeSpec(Config):
    use: str | None = None  # a built-in name, or FILE.py:CLASS; by default the node's own name
    params: dict[str, Any] = Field(default_factory=dict)
    enabled: bool = True


class RecordingSpec(Config):
    enabled: bool = True
    frames: bool = False
    cap_mb: Annotated[float, Field(ge=1)] = 2000.0


class Robot(Config):
    version: Annotated[int, Field(ge=1, le=1)] = 1
    name: Name
    world: str | None = None
    body: Body = Body(length_m=0.1, width_m=0.1)
    base: BaseSpec = BaseSpec(
        driver=NONE, wheel_radius_m=0.05, track_m=0.1, max_speed_mps=0.1, max_turn_rps=0.1
    )
    lidar: LidarSpec = LidarSpec(driver=NONE)
    arm: ArmSpec | None = None
    cameras: Annotated[dict[Name, ArmCameraSpec], Field(max_length=16)] = Field(
        default_factory=dict
    )  # the arm's
    imu: DeviceSpec | None = None
    camera: CameraSpec | None = None
    gamepad: DeviceSpec | None = None
    leader: DeviceSpec | None = None  # an arm that a person moves, for this one to follow
    claw: ClawSpec | None = None
    weeding: WeedingSpec | None = None
    safety: SafetySpec = SafetySpec()
    nodes: Annotated[dict[Name, NodeSpec], Field(min_length=1, max_length=64)]
    hosts: Annotated[dict[Name, HostSpec], Field(max_length=16)] = Field(default_factory=dict)
    router: AddressText | None = None  # a Zenoh router at which the hosts meet, in place of the first host
    on_host: Name | None = None  # `zenrig up` sets it: only that host's nodes run
    skills: tuple[str, ...] = ()  # files in the robot's folder that define skills
    agent: AgentSpec = AgentSpec()
    recording: RecordingSpec = RecordingSpec()
    emulated: bool = False  # the real drivers run, on emulators of their devices in the simulator
    # Changes to the device sections that only the simulator knows of, such as a smaller wheel.
    actual: dict[Literal["base", "lidar", "imu", "arm", "leader"], dict[str, Any]] = Field(
        default_factory=dict
    )

    @field_validator("nodes", mode="before")
    @classmethod
    def _expand_short_forms(cls, nodes: Any) -> Any:
        """`name:` alone is the built-in node of that name, and `name: FILE.py` is short for `use`."""
        if not isinstance(nodes, dict):
            return nodes
        return {name: {"use": spec} if isinstance(spec, str | None) else spec for name, spec in nodes.items()}

    @model_validator(mode="after")
    def _has_its_parts(self) -> Self:
        if (self.has_base or not self.arm) and (missing := {"body", "base", "lidar"} - self.model_fields_set):
            raise ValueError(
                f"`{min(missing)}` is missing; a robot has a body, a base and a lidar, or an arm, or all four"
            )
        if self.weeding and not (self.has_base and self.arm and self.arm.tine):
            raise ValueError("`weeding` needs a `base`, and an `arm` with a `tine`")
        self.as_it_is()
        return self

    @field_validator("hosts")
    @classmethod
    def _places_each_node_once(cls, hosts: dict[str, HostSpec], info: ValidationInfo) -> dict[str, HostSpec]:
        nodes, placed = info.data.get("nodes", {}), {}
        known = {*nodes, "mapper", "explorer", "rehearser"}  # `zenrig up` may add these
        for number, (host, spec) in enumerate(hosts.items()):
            if number and spec.address:
                raise ValueError(f"only the first host has an address, since {host} connects to that one")
            for node in spec.nodes:
                if node not in known:
                    raise ValueError(f"{host}: {unknown_name('node', node, known)}")
                if placed.setdefault(node, host) != host:
                    raise ValueError(f"{node} is on both {placed[node]} and {host}")
                if number and node in nodes and (nodes[node].use or node) in ("drive", "arm"):
                    raise ValueError(
                        f"{node} is a safety gate, so it runs on the first host and not on {host}"
                    )
        return hosts

    @model_validator(mode="after")
    def _hosts_can_meet(self) -> Self:
        first = next(iter(self.hosts.values()), None)
        if first and bool(first.address) == bool(self.router):
            raise ValueError("`hosts` need one place to meet: an `address` of the first, or else a `router`")
        if self.router and not first:
            raise ValueError("`router` needs `hosts`, if only one")
        if self.on_host and self.on_host not in self.hosts:
            raise ValueError(f"on_host: {unknown_name('host', self.on_host, self.hosts)}")
        return self

    @property
    def address(self) -> str | None:
        """Where its hosts, and people, meet."""
        return self.router or next((spec.address for spec in self.hosts.values()), None)

    def nodes_on(self, host: str | None) -> list[str]:
        """Those that are enabled, and all of them for None. An emulator stays with its device's node."""
        placed = {node: name for name, spec in self.hosts.items() for node in spec.nodes}
        first = next(iter(self.hosts), None)
        return [
            name
            for name, spec in self.nodes.items()
            if spec.enabled and host in (None, placed.get(name.removesuffix("_emulator"), first))
        ]

    def as_it_is(self) -> "Robot":
        """With `actual` laid over it."""
        sections = {}
        for section, changes in self.actual.items():
            if (spec := getattr(self, section)) is None:
                raise ValueError(f"`actual` has `{section}`, which the robot lacks")
            try:
                sections[section] = spec.model_validate(overlay(spec.model_dump(), changes))
            except ValidationError as error:
                raise ValueError(f"in `actual.{section}`: {first_problem(error)[1]}") from None
        return self.model_copy(update=sections) if sections else self

    @property
    def has_base(self) -> bool:
        return self.base.driver != NONE

    @property
    def kind(self) -> Kind:
        if self.arm and self.has_base:
            return "weeder" if self.weeding else "both"
        return "arm" if self.arm else "base"

    @property
    def devices(self) -> dict[str, DeviceSpec]:
        """By the names that people read: the section, or "NAME camera"."""
        found = {name: spec for name, spec in self if isinstance(spec, DeviceSpec)}
        found |= {self.device_name("cameras", name): spec for name, spec in self.cameras.items()}
        return {name: spec for name, spec in found.items() if spec.driver != NONE}

    def device_name(self, section: str, node: str) -> str:
        """Each of an arm's cameras has the name of its node. One driver may serve either kind of camera."""
        if section not in ("camera", "cameras"):
            return section
        return f"{node} camera" if node in self.cameras else "camera"

    @property
    def has_real_drivers(self) -> bool:
        return any(spec.driver != "sim" for spec in self.devices.values())

    @property
    def simulated(self) -> bool:
        """Nothing real moves."""
        drivers = {spec.driver for spec in (self.arm, self.base, self.claw) if spec}
        return self.emulated or drivers - {NONE} == {"sim"}


def read_robot(name_or_path: str | Path, relative_to: Path = Path()) -> Document:
    """Read a robot file, laid over the one that it `extends`."""
    document = _read_layers(locate("robot", name_or_path, relative_to), seen=())
    if (folder := _folder_in(document.data)) is None:
        return document
    own = {key: value for key, value in document.data["agent"].items() if key != "folder"}
    try:
        spec = read_folder(Path(folder)).spec()
    except ConfigError as error:
        raise document.error(("agent", "folder"), str(error)) from None
    section = spec.with_model(own["model"]) if isinstance(own.get("model"), str) else spec.section()
    return replace(document, data=document.data | {"agent": overlay(section, own)})


def agent_folder_of(name_or_path: str | Path) -> Path | None:
    """The folder that the robot's `agent` section names."""
    folder = _folder_in(_read_layers(locate("robot", name_or_path), seen=()).data)
    return None if folder is None else Path(folder)


def _folder_in(data: dict[str, Any]) -> str | None:
    folder = agent.get("folder") if isinstance(agent := data.get("agent"), dict) else None
    return folder if isinstance(folder, str) else None


def load_robot(name_or_path: str | Path) -> Robot:
    return read_robot(name_or_path).validate(Robot)


def overlay(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """Merge mappings key by key. Naming another `driver` or `use` drops the old one's params.

    A body's `footprint` and its rectangle replace each other.
    """
    swapped = any(key in changes and changes[key] != base.get(key) for key in ("driver", "use"))
    merged = {key: value for key, value in base.items() if not (swapped and key == "params")}
    for key, value in changes.items():
        old = merged.get(key)
        if isinstance(old, str) and isinstance(value, dict):
            old = {"use": old}
        if (
            isinstance(old, dict)
            and isinstance(value, dict)
            and ("footprint" in old) != ("footprint" in value)
        ):
            old = None
        merged[key] = overlay(old, value) if isinstance(old, dict) and isinstance(value, dict) else value
    return merged


def _read_layers(path: Path, seen: tuple[Path, ...]) -> Document:
    document = Document.read(path)
    own = dict(document.data)
    parent_name = own.pop("extends", None)
    try:
        if isinstance(own.get("world"), str):
            own["world"] = str(locate("world", own["world"], path.parent).resolve())
    except ConfigError as error:
        raise document.error(("world",), str(error)) from None
    if isinstance(arm := own.get("arm"), dict) and isinstance(arm.get("urdf"), str):
        own["arm"] = arm | {"urdf": str(named_path(path.parent, arm["urdf"]).resolve())}
    if isinstance(weeding := own.get("weeding"), dict) and isinstance(weeding.get("model"), str):
        own["weeding"] = weeding | {"model": str(named_path(path.parent, weeding["model"]).absolute())}
    if (folder := _folder_in(own)) is not None:
        own["agent"] = own["agent"] | {"folder": str(named_path(path.parent, folder).resolve())}
    if parent_name is None:
        return replace(document, data=own)
    if path.resolve() in seen:
        raise document.error(("extends",), "this file extends itself")
    if len(seen) + 1 >= MAX_LAYERS:
        raise document.error(("extends",), f"more than the limit of {MAX_LAYERS} files extend one another")
    try:
        parent_path = locate("robot", str(parent_name), path.parent)
    except ConfigError as error:
        raise document.error(("extends",), str(error)) from None
    parent = _read_layers(parent_path, (*seen, path.resolve()))
    return replace(document, data=overlay(_anchor_code(parent.data, parent_path.parent.resolve()), own))


def _anchor_code(data: Any, folder: Path) -> Any:
    """Inherited Python files lie beside the file that names them. What is in `params` is left alone."""
    if isinstance(data, dict):
        return {key: value if key == "params" else _anchor_code(value, folder) for key, value in data.items()}
    if isinstance(data, list):
        return [_anchor_code(value, folder) for value in data]
    return str(folder / data) if isinstance(data, str) and data.partition(":")[0].endswith(".py") else data
