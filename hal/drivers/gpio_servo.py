"""A claw on a hobby servo, whose signal wire is on a Raspberry Pi's pin."""

import sys
from typing import Annotated, Any

import gpiozero
from gpiozero.pins.mock import MockFactory, MockPWMPin
from pydantic import Field

from ...core.config import Config
from ...core.errors import DeviceError
from ...core.messages.claw import ClawState
from ..claw import Claw
from ..examination import Check

Pulse = Annotated[float, Field(ge=500, le=2500)]

RATE_HZ = 50
ROUNDING = 1e-9


class GpioServo(Claw):
    class Params(Config):
        pin: Annotated[int, Field(ge=2, le=27)]  # the GPIO number, not the place on the header
        open_us: Pulse  # no default would suit every linkage, and a wrong one stalls the servo
        closed_us: Pulse

    pins: Any = None
    output: Any = None
    opening: float | None = None

    def open(self) -> None:
        pin, self.opening = self.params.pin, None
        self.pins = MockFactory(pin_class=MockPWMPin) if self.robot.emulated else _real_pins()
        try:
            self.output = gpiozero.PWMOutputDevice(
                pin, initial_value=0, frequency=RATE_HZ, pin_factory=self.pins
            )
        except Exception as error:
            self.close()
            raise DeviceError(f"can't drive GPIO {pin} ({error}); free it, or set `pin` to another") from None

    def write(self, opening: float | None) -> None:
        """gpiozero cuts the duty to whole percents, 200 µs at 50 Hz, so the rate makes up the rest."""
        if opening is None:
            self.output.value = 0
        else:
            pulse_s = (self.params.closed_us + opening * (self.params.open_us - self.params.closed_us)) / 1e6
            duty = round(100 * pulse_s * RATE_HZ + ROUNDING) / 100
            self.output.frequency, self.output.value = duty / pulse_s, duty + ROUNDING
        self.opening = opening

    def read(self) -> ClawState:
        return ClawState(opening=self.opening)

    def examine(self) -> list[Check]:
        return [Check(f"GPIO {self.params.pin}", "free; whether a servo is on it can't be told")]

    def close(self) -> None:
        held, self.output, self.pins = (self.output, self.pins), None, None
        for each in filter(None, held):
            each.close()


def _real_pins() -> Any:
    """Only lgpio serves every Pi. gpiozero would fall back to libraries with fixed rates or no pulses."""
    try:
        from gpiozero.pins.lgpio import LGPIOFactory

        return LGPIOFactory()
    except ImportError:
        raise DeviceError(
            f"the pins need lgpio on a Raspberry Pi; there, run `{sys.executable} -m pip install lgpio`"
        ) from None
    except Exception as error:
        raise DeviceError(
            f"can't reach the pins ({error}); on a Pi, run `sudo usermod -aG gpio $USER`, and log in again"
        ) from None
