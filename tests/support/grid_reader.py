"""A scripted vision model. It knows only the pictures it is sent, and reads the grid's printed numbers."""

import base64
import math
import re
from functools import cache

import cv2
import numpy as np
from scripted_model import call
from zenrig.core.vision.canvas import Canvas
from zenrig.core.vision.table_grid import LABEL_PX, MARGIN_PX

HUES = {"red": 0, "yellow": 26, "green": 62, "blue": 113}


def images(request):
    content = request["messages"][-1]["content"]
    urls = [part["image_url"]["url"] for part in content if isinstance(part, dict) and "image_url" in part]
    return [decoded(base64.b64decode(url.partition(",")[2])) for url in urls]


def decoded(jpeg):
    return cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR)


@cache
def _numerals(align):
    """What each number looks like, in a patch of 44 × 20 pixels."""
    patches = {}
    for number in range(-60, 61):
        canvas = Canvas.blank(44, 20)
        canvas.text(
            str(number), (22 if align == 0.5 else 42, 10), (0, 0, 0), LABEL_PX, align=align, bold=True
        )
        patches[number] = cv2.blur(canvas.finish()[..., 0], (3, 3)).astype(float)
    return patches


def _scale(grey, axis):
    """The line from pixels to centimetres, through the ticks in the margin and the numbers beside them."""
    strip = grey[MARGIN_PX - 4, :] if axis == 0 else grey[:, MARGIN_PX - 4]
    dark = np.flatnonzero(strip < 200)
    ticks = [run.mean() for run in np.split(dark, np.flatnonzero(np.diff(dark) > 1) + 1)]
    ticks = [tick for tick in ticks if MARGIN_PX - 2 < tick < len(strip) - MARGIN_PX + 2]
    numbers = []
    for tick in (ticks[1], ticks[-2]):
        centre = (tick, MARGIN_PX - 17.5) if axis == 0 else (MARGIN_PX - 29.5, tick)
        patch = cv2.blur(cv2.getRectSubPix(grey, (44, 20), centre), (3, 3))
        known = _numerals(1.0 if axis else 0.5)
        numbers.append(min(known, key=lambda number: ((known[number] - patch) ** 2).sum()))
    return np.poly1d(np.polyfit((ticks[1], ticks[-2]), numbers, 1))


def read_off(image, colour):
    """The x, y, angle and width of the brightest face of that colour, in centimetres and degrees."""
    hue, saturation, value = cv2.cvtColor(cv2.medianBlur(image, 7), cv2.COLOR_BGR2HSV).astype(int).T
    mask = (np.abs((hue - HUES[colour] + 90) % 180 - 90) < 9) & (saturation > 130) & (value > 40)
    mask &= value > 0.8 * np.median(value[mask])
    outlines, _ = cv2.findContours(mask.T.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    pixels = np.vstack([outline for outline in outlines if cv2.contourArea(outline) > 30])
    (u, v), sides_px, turn_deg = cv2.minAreaRect(pixels)
    grey = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
    to_x, to_y = _scale(grey, 0), _scale(grey, 1)
    return float(to_x(u)), float(to_y(v)), (45 - turn_deg) % 90 - 45, float(min(sides_px) * to_x[1])


def picks(colour, error_cm=(0.0, 0.0)):
    def reply(request):
        x_cm, y_cm, angle_deg, width_cm = read_off(images(request)[0], colour)
        at = {"x_cm": x_cm + error_cm[0], "y_cm": y_cm + error_cm[1]}
        return call("pick_at", thing=f"{colour} cube", **at, angle_deg=angle_deg, width_cm=width_cm)

    return reply


def puts(colour, on_top=False):
    def reply(request):
        x_cm, y_cm, *_ = read_off(images(request)[0], colour)
        return call("put_at", x_cm=x_cm, y_cm=y_cm, on_top=on_top)

    return reply


def judge(request, confidence=0.9):
    text = request["messages"][-1]["content"][0]["text"]
    x_cm, y_cm, angle_deg, _ = read_off(images(request)[0], re.search(r"take: (\w+)", text)[1])
    jaws_cm = map(float, re.search(r"x (-?[\d.]+), y (-?[\d.]+),", text).groups())
    aligned = math.dist((x_cm, y_cm), tuple(jaws_cm)) < 0.7
    return call(
        "judge_alignment", aligned=aligned, confidence=confidence, x_cm=x_cm, y_cm=y_cm, angle_deg=angle_deg
    )


def seeing(*steps, judging=judge):
    """One reply for a ScriptedModel: second looks go to `judging`, and all else to the next step."""
    left = list(steps)

    def reply(request):
        if "check a robot's aim" in request["messages"][0]["content"]:
            return judging(request)
        step = left.pop(0) if left else call("finish", summary="Done.")
        return step(request) if callable(step) else step

    return reply
