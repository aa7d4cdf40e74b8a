"""What the `zenrig weeds` commands share: the choice of model, of finder settings and of dataset."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypeVar

from cyclopts import Parameter
from pydantic import ValidationError

from ...core.config import first_problem
from ...core.errors import ConfigError
from ...core.weeds.settings import FinderSettings, WeedingSpec
from ..terminal import many, note

if TYPE_CHECKING:
    from ...core.weeds.detector import WeedDetector
    from .datasets import Dataset

T = TypeVar("T")

Names = Annotated[list[str] | None, Parameter(negative=())]


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Finding:
    """Options outrank the robot's file, and that outranks what the model was trained with.

    Args:
        robot: A robot whose `weeding` section gives the finder's settings and the model.
        mask: How vegetation is told from soil.
        hsv_low: H,S,V: the low end of the hsv mask, which it selects. Hue runs to 179, the others to 255.
        hsv_high: H,S,V: the high end.
    """

    robot: str | None = None
    mask: Literal["excess_green", "hsv"] | None = None
    hsv_low: str | None = None
    hsv_high: str | None = None

    def weeding(self) -> WeedingSpec | None:
        if self.robot is None:
            return None
        from ...core.robot import Robot, read_robot
        from ...core.robot_edit import with_edits
        from ...core.runtime.home import edited_robots

        if weeding := with_edits(read_robot(self.robot), edited_robots()).validate(Robot).weeding:
            return weeding
        raise ConfigError(f"{self.robot}: has no `weeding` section")

    def settings(self, trained: FinderSettings | None = None) -> FinderSettings:
        weeding = self.weeding()
        start = weeding.finder if weeding else trained or FinderSettings()
        band = {"hsv_low": self.hsv_low, "hsv_high": self.hsv_high}
        changes: dict[str, Any] = {key: text.split(",") for key, text in band.items() if text is not None}
        if any(len(values) != 3 for values in changes.values()):
            raise ConfigError("--hsv-low and --hsv-high take H,S,V, such as 30,40,40")
        if changes and self.mask == "excess_green":
            raise ConfigError("--hsv-low and --hsv-high are for --mask hsv")
        if changes or self.mask:
            changes["mask"] = self.mask or "hsv"
        try:
            return FinderSettings.model_validate(start.model_dump() | changes)
        except ValidationError as error:
            raise ConfigError(first_problem(error)[1]) from None

    def model(self, given: Path | None) -> Path | None:
        weeding = None if given else self.weeding()
        return Path(weeding.model) if weeding and weeding.model else given

    def detector(
        self, model: Path | None, species: Sequence[str] | None, photos: Sequence[Path]
    ) -> "WeedDetector":
        """`species` are an ONNX model's crop."""
        from ...core.weeds.detector import WeedDetector

        if (path := self.model(model)) is None:
            settings = self.settings()
            note("There is no model, so every plant is unsure. `zenrig weeds train` makes one.")
            return WeedDetector(settings)
        from ...core.weeds.classifiers import open_classifier
        from ...core.weeds.model import WeedModel

        weeding = self.weeding()
        classifier = open_classifier(path, species or (weeding.crop_names if weeding else ()))
        trained = classifier if isinstance(classifier, WeedModel) else None
        if trained and trained.simulated and not all(map(is_simulated, photos)):
            note(f"{path} knows only the simulator's plants, so it calls no plant of these photos a weed.")
            classifier = replace(trained, threshold=1.0)
        settings = self.settings(trained.finder if trained else None)
        return WeedDetector(settings, classifier, (weeding or WeedingSpec()).aim)


DEFAULT_FINDING = Finding()


def open_dataset(path: Path, crop: Sequence[str] | None) -> "Dataset":
    """It says how it understood the dataset, so that a wrong reading shows."""
    from .datasets import read_dataset

    dataset = read_dataset(path, crop or ())
    groups = len({entry.group for entry in dataset.entries})
    kinds = ", ".join(f"{name} is {('soil', 'weed', 'crop')[kind]}" for name, kind in dataset.kinds.items())
    note(f"{len(dataset)} photos in {many(groups, 'group')}{'; ' * bool(kinds)}{kinds}.")
    for text in dataset.notes:
        note(text)
    return dataset


def is_simulated(photo: Path) -> bool:
    """Whatever saves the simulator's frames leaves a file of this name in the dataset's folder."""
    return any((folder / "SIMULATED").is_file() for folder in photo.absolute().parents)


def check_apart(outputs: Sequence[Path], inputs: Sequence[Path]) -> None:
    """By identity, which sees through links and file systems that ignore case."""
    sources = {(facts.st_dev, facts.st_ino) for facts in (path.stat() for path in inputs if path.exists())}
    for path in outputs:
        if path.exists() and (path.stat().st_dev, path.stat().st_ino) in sources:
            raise ConfigError(f"{path}: is an input, and would be overwritten; give -o another name")


def counted(items: Sequence[T], title: str) -> Iterator[T]:
    """With a progress bar, on a terminal."""
    from rich.console import Console
    from rich.progress import track

    console = Console(stderr=True)
    yield from track(items, title, console=console, transient=True) if console.is_terminal else items


def percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"
