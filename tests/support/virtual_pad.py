"""A DualSense inside SDL: a virtual joystick with Linux's raw layout, under SDL's own mapping."""

import ctypes
import threading
import time

from zenrig.hal.drivers.sdl_gamepad import HINTS, sdl2
from zenrig.tools.cli import main

BLUETOOTH_GUID = b"050000004c050000e60c000000810000"
# In the order of their evdev codes, as hid-playstation reports them.
BUTTONS = (
    "cross",
    "circle",
    "triangle",
    "square",
    "l1",
    "r1",
    "l2",
    "r2",
    "create",
    "options",
    "ps",
    "l3",
    "r3",
)
AXES = ("left_x", "left_y", "l2", "right_x", "right_y", "r2")  # x is right, y is back


class VirtualDualSense:
    def __init__(self):
        for hint in HINTS.items():
            sdl2.SDL_SetHint(*hint)
        assert sdl2.SDL_InitSubSystem(sdl2.SDL_INIT_GAMECONTROLLER) == 0
        self.joystick = None

    def plug(self, *buttons, **axes):
        spec = sdl2.SDL_VirtualJoystickDesc(version=1, naxes=len(AXES), nbuttons=len(BUTTONS), nhats=1)
        spec.name = b"Virtual DualSense"
        self.index = sdl2.SDL_JoystickAttachVirtualEx(ctypes.byref(spec))
        self.joystick = sdl2.SDL_JoystickOpen(self.index)
        guid = ctypes.create_string_buffer(33)
        sdl2.SDL_JoystickGetGUIDString(sdl2.SDL_JoystickGetGUID(self.joystick), guid, 33)
        known = map(sdl2.SDL_GameControllerMappingForIndex, range(sdl2.SDL_GameControllerNumMappings()))
        layout = next(line for line in known if line.startswith(BLUETOOTH_GUID)).split(b",", 2)[2]
        assert sdl2.SDL_GameControllerAddMapping(guid.value + b",Virtual DualSense," + layout) >= 0
        self.set(*buttons, **axes)

    def set(self, *buttons, **axes):
        """What is not named is let go. Sticks go from -1 to 1, and triggers from 0 to 1."""
        for index, name in enumerate(BUTTONS):
            sdl2.SDL_JoystickSetVirtualButton(self.joystick, index, name in buttons)
        for index, name in enumerate(AXES):
            value = 2 * axes.get(name, 0) - 1 if name in BUTTONS else axes.get(name, 0)
            sdl2.SDL_JoystickSetVirtualAxis(self.joystick, index, min(round(32768 * value), 32767))

    def unplug(self):
        if self.joystick:
            sdl2.SDL_JoystickDetachVirtual(self.index)
            sdl2.SDL_JoystickClose(self.joystick)
            self.joystick = None


def run_zenrig_with_a_thumb():
    """It lowers an arm. On a busy machine the pad may let go, so it presses anew."""

    def play():
        while True:
            for buttons, tilt, span_s in (((), 0, 0.2), (("l1",), 0, 0.2), (("l1",), 1, 1.0)):
                pad.set(*buttons, right_y=tilt)
                time.sleep(span_s)

    (pad := VirtualDualSense()).plug()
    threading.Thread(target=play, daemon=True).start()
    main()


if __name__ == "__main__":  # SDL's virtual pads exist only in their own process
    run_zenrig_with_a_thumb()
