"""The SO-101 leader: six Feetech servos that serve as encoders. Nothing is written to them while it runs."""

from pathlib import Path

from ...core.messages.teleop import LeaderState
from ..examination import Check
from ..leader import Leader
from ..person import Person
from .so101_calibration import calibrate_so101
from .so101_servos import So101Params, So101Servos


class So101Leader(Leader):
    Params = So101Params
    silence_s = 2.0
    servos: So101Servos

    def open(self) -> None:
        file = self._file()
        own_numbers = self.robot.emulated and not (self.params.calibration and file.exists())
        self.servos = So101Servos(self.port, None if own_numbers else file, self._command())

    def read(self) -> LeaderState | None:
        if (statuses := self.servos.read()) is None:
            return None
        positions, calibration = [status.position for status in statuses], self.servos.calibration
        return LeaderState(q_rad=calibration.q_rad(positions), opening=calibration.opening(positions))

    def examine(self) -> list[Check]:
        checks = self.servos.examine()
        if any(status.powered for status in self.servos.bus.status(self.servos.ids).values()):
            fix = (
                f"see that `port` is not the follower's; then run `zenrig release {self.robot.name} --leader`"
            )
            checks.append(Check("torque", "it is on, and a leader must be limp", fix))
        return checks

    def calibrate(self, person: Person) -> list[Check]:
        return calibrate_so101(self.port, self._file(), person)

    def release(self) -> None:
        self.servos.release()

    def close(self) -> None:
        if hasattr(self, "servos"):
            self.servos.close()

    def _file(self) -> Path:
        return self.params.file(self.folder, f"{self.robot.name}-leader")

    def _command(self) -> str:
        return f"zenrig calibrate arm {self.robot.name} --leader"
