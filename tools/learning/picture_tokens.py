"""The most tokens that a provider's published rule charges for a picture."""

import base64
import io
import math

from PIL import Image as Pillow

from ...core.agent.prompt import Image
from ...core.messages.agent import Picture

# Above every rule with a fixed ceiling: Gemini's 2,240 or about 2,304, and OpenAI's 8 tiles at 1,445.
LEAST = 2560
# Finer than every rule by area: Anthropic's token for 28 px squared, and OpenAI's 2.46 for 32 px squared.
PATCH_PX = 16
# gpt-4o-mini alone counts 33 times as many, on tiles of a picture scaled to 768 by at most 2,048 px.
MINI, MINI_BASE, MINI_TILE = "4o-mini", 2833, 5667
TILE_PX, SHORT_PX, LONG_PX = 512, 768, 2048


def most_picture_tokens(picture: Picture | Image, model_name: str) -> int:
    short_px, long_px = sorted(_size_px(picture))
    if MINI in model_name.lower():
        scaled_px = min(SHORT_PX * long_px / short_px, LONG_PX)
        return MINI_BASE + MINI_TILE * math.ceil(SHORT_PX / TILE_PX) * math.ceil(scaled_px / TILE_PX)
    return max(LEAST, math.ceil(short_px / PATCH_PX) * math.ceil(long_px / PATCH_PX))


def _size_px(picture: Picture | Image) -> tuple[int, int]:
    jpeg = base64.b64decode(picture.jpeg_base64) if isinstance(picture, Picture) else picture.jpeg
    try:
        return Pillow.open(io.BytesIO(jpeg() if callable(jpeg) else jpeg)).size
    except OSError:  # the endpoint can't read it either, and says so
        return 1, 1
