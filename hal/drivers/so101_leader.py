"""The SO-101 leader: six Feetech servos that serve as encoders. Nothing is written to them while it runs."""

from ...core.messages.teleop import LeaderState
from ..examination import Check
from ..leader import Leader
from ..person import Person
from .so101_calibration import calibrate_so101
from .so101_servos import So101Params, So101Servos, as_argument


class So101Leader(Leader):
    Params = So101Params
    silence_s = 2.0
    servos: So101Servos

    def open(self) -> None:
        file = self.params.file_in_force(self.folder, self._owner, self.robot.emulated)
        self.servos = So101Servos(self.port, file, self._command("calibrate arm"))

    def read(self) -> LeaderState | None:
        if (statuses := self.servos.read()) is None:
            return None
        positions, calibration = [status.position for status in statuses], self.servos.calibration
        return LeaderState(q_rad=calibration.q_rad(positions), opening=calibration.opening(positions))

    def examine(self) -> list[Check]:
        checks = self.servos.examine()
        if any(status.powered for status in self.servos.bus.status(self.servos.ids).values()):
            fix = f"see that `port` is not the follower's; then run `{self._command('release')}`"
            checks.append(Check("torque", "it is on, and a leader must be limp", fix))
        return checks

    def calibrate(self, person: Person) -> list[Check]:
        file = None if self.robot.emulated else self.params.file(self.folder, self._owner)
        return calibrate_so101(self.port, file, person)

    def release(self) -> None:
        self.servos.release()

    def close(self) -> None:
        if hasattr(self, "servos"):
            self.servos.close()

    @property
    def _owner(self) -> str:
        return f"{self.robot.name}-leader"

    def _command(self, words: str) -> str:
        return f"zenrig {words} {as_argument(self.robot.name, self.folder)} --leader"
