"""How a base's motors and encoders are joined to the two channels of its controller."""

from .config import Config

Pair = tuple[float, float]  # left, right


def _signed(value: float, reverse: bool) -> float:
    return 0.0 - value if reverse else value  # never -0.0


class Wiring(Config):
    """`left` and `right` are the robot's wheels, whichever channel each is on."""

    swapped: bool = False  # the controller's left channel has the right wheel's motor and encoder
    left_motor_reversed: bool = False
    right_motor_reversed: bool = False
    left_encoder_reversed: bool = False
    right_encoder_reversed: bool = False

    def motors_from_wheels(self, left: float, right: float) -> Pair:
        """What to ask of the channels, for the wheels to turn so."""
        return self._cross(_signed(left, self.left_motor_reversed), _signed(right, self.right_motor_reversed))

    def wheels_from_motors(self, left: float, right: float) -> Pair:
        left, right = self._cross(left, right)
        return _signed(left, self.left_motor_reversed), _signed(right, self.right_motor_reversed)

    def encoders_from_wheels(self, left: float, right: float) -> Pair:
        """What the channels count when the wheels turn so."""
        return self._cross(
            _signed(left, self.left_encoder_reversed), _signed(right, self.right_encoder_reversed)
        )

    def wheels_from_encoders(self, left: float, right: float) -> Pair:
        left, right = self._cross(left, right)
        return _signed(left, self.left_encoder_reversed), _signed(right, self.right_encoder_reversed)

    def _cross(self, left: float, right: float) -> Pair:
        return (right, left) if self.swapped else (left, right)
