"""Any pad in SDL's controller database, by USB or Bluetooth. It needs no display."""

import ctypes
import warnings
from typing import Annotated, Any

from pydantic import Field

from ...core.config import Config
from ...core.errors import DeviceError
from ...core.messages.teleop import Button, PadState
from ..examination import Check
from ..gamepad import Gamepad

with warnings.catch_warnings(action="ignore"):  # it announces which binaries it uses
    import sdl2

BUTTONS: dict[Button, int] = {
    "south": sdl2.SDL_CONTROLLER_BUTTON_A,
    "east": sdl2.SDL_CONTROLLER_BUTTON_B,
    "west": sdl2.SDL_CONTROLLER_BUTTON_X,
    "north": sdl2.SDL_CONTROLLER_BUTTON_Y,
    "l1": sdl2.SDL_CONTROLLER_BUTTON_LEFTSHOULDER,
    "r1": sdl2.SDL_CONTROLLER_BUTTON_RIGHTSHOULDER,
    "select": sdl2.SDL_CONTROLLER_BUTTON_BACK,
    "start": sdl2.SDL_CONTROLLER_BUTTON_START,
}
HINTS = {
    b"SDL_JOYSTICK_ALLOW_BACKGROUND_EVENTS": b"1",
    b"SDL_NO_SIGNAL_HANDLERS": b"1",
    b"SDL_GAMECONTROLLER_USE_BUTTON_LABELS": b"0",  # by position on Nintendo's pads too
}
AXES, FULL_SCALE = 6, 32767
OFF_CENTRE = 0.15


class SdlGamepad(Gamepad):
    class Params(Config):
        name: Annotated[str, Field(max_length=100)] = ""  # a part of the pad's name; by default the first pad

    _pad: Any = None

    def open(self) -> None:
        if not sdl2.SDL_WasInit(sdl2.SDL_INIT_GAMECONTROLLER):
            for hint in HINTS.items():
                sdl2.SDL_SetHint(*hint)
            if sdl2.SDL_InitSubSystem(sdl2.SDL_INIT_GAMECONTROLLER):
                raise DeviceError(f"SDL does not start: {_text(sdl2.SDL_GetError())}")
        self._presses()  # this also finds what was plugged in
        self._pad = sdl2.SDL_GameControllerOpen(self._find())
        if not self._pad:
            raise DeviceError(f"the gamepad can't be opened: {_text(sdl2.SDL_GetError())}")
        sdl2.SDL_GameControllerSetSensorEnabled(self._pad, sdl2.SDL_SENSOR_ACCEL, sdl2.SDL_TRUE)

    def read(self) -> PadState:
        pad, tapped = self._pad, self._presses()
        if not sdl2.SDL_GameControllerGetAttached(pad):
            raise DeviceError("it was disconnected; plug it in, or switch it on")
        left_x, left_y, right_x, right_y, left, right = (
            max(sdl2.SDL_GameControllerGetAxis(pad, axis) / FULL_SCALE, -1.0) for axis in range(AXES)
        )
        accel = (ctypes.c_float * 3)()
        sdl2.SDL_GameControllerGetSensorData(pad, sdl2.SDL_SENSOR_ACCEL, accel, 3)
        return PadState(
            left_stick=(-left_y, -left_x),  # SDL's axes point right and back
            right_stick=(-right_y, -right_x),
            triggers=(max(left, 0.0), max(right, 0.0)),
            buttons=tuple(
                name
                for name, code in BUTTONS.items()
                if code in tapped or sdl2.SDL_GameControllerGetButton(pad, code)
            ),
            accel_mps2=(accel[0], accel[1], accel[2]) if any(accel) else None,  # a working one feels gravity
        )

    def examine(self) -> list[Check]:
        state = self.read()
        tilt = max(map(abs, (*state.left_stick, *state.right_stick, *state.triggers)))
        drift = "let go of them; if they stay off centre, raise `dead_zone`" if tilt > OFF_CENTRE else ""
        low = sdl2.SDL_JoystickCurrentPowerLevel(sdl2.SDL_GameControllerGetJoystick(self._pad)) in (
            sdl2.SDL_JOYSTICK_POWER_EMPTY,
            sdl2.SDL_JOYSTICK_POWER_LOW,
        )
        sign = "its accelerometer's silence" if state.accel_mps2 else "steady sticks alone, after `steady_s`"
        return [
            Check("model", _text(sdl2.SDL_GameControllerName(self._pad))),
            Check("sticks", f"{tilt:.0%} off centre", drift),
            Check("battery", "low" if low else "not reported as low", "charge it" if low else ""),
            Check("link", f"a freeze shows by {sign}"),
        ]

    def close(self) -> None:
        pad, self._pad = self._pad, None
        if pad:
            sdl2.SDL_GameControllerClose(pad)

    def _find(self) -> int:
        names = [_text(sdl2.SDL_JoystickNameForIndex(index)) for index in range(sdl2.SDL_NumJoysticks())]
        fitting = [index for index, name in enumerate(names) if self.params.name.lower() in name.lower()]
        for index in fitting:
            if sdl2.SDL_IsGameController(index):
                return index
        if fitting:
            raise DeviceError(
                f"SDL knows no layout for {names[fitting[0]]}; put its mapping in SDL_GAMECONTROLLERCONFIG"
            )
        if names:
            raise DeviceError(f"no gamepad is called {self.params.name!r}; there is {', '.join(names)}")
        raise DeviceError(
            "none is connected; plug one in or pair it. Over SSH, run `sudo usermod -aG input $USER` "
            "and log in again"
        )

    def _presses(self) -> list[int]:
        """Since the last call, so that a late read can't miss a tap on the e-stop."""
        event, codes = sdl2.SDL_Event(), []
        own = sdl2.SDL_JoystickInstanceID(sdl2.SDL_GameControllerGetJoystick(self._pad)) if self._pad else -1
        while sdl2.SDL_PollEvent(event):
            if event.type == sdl2.SDL_CONTROLLERBUTTONDOWN and event.cbutton.which == own:
                codes.append(event.cbutton.button)
        return codes


def _text(raw: bytes | None) -> str:
    return (raw or b"").decode(errors="replace")
