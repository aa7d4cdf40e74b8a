"""A target as a PDF page at its true size, with a ruler that shows whether the printer scaled it."""

import io

from PIL import Image, ImageDraw, ImageFont

from ..errors import ConfigError
from ..messages.calibration import Target
from .targets import draw_target

PAGE_M = (0.21, 0.279)  # within both A4 and US Letter
MARGIN_M, FOOT_M, TAB_M = 0.012, 0.045, 0.025
MAX_SIDE_M = 1.2
DOTS_PER_M = 12_000


def label_of(target: Target) -> str:
    """The options that name this target."""
    board = "" if target.is_tag else f" --squares {target.columns}x{target.rows}"
    return f"--target {target.kind} --size {target.side_m:g}{board}"


def draw_sheet(target: Target) -> tuple[Image.Image, float]:
    """The page and its dots per metre, which are chosen so that each cell is a whole number of dots."""
    coarse, (width_m, height_m) = draw_target(target, 2)
    if max(width_m, height_m) > MAX_SIDE_M:
        raise ConfigError(
            f"that target is {max(width_m, height_m):.2f} m across; the limit is {MAX_SIDE_M} m"
        )
    zoom = max(1, round(DOTS_PER_M * min(1, 0.4 / max(width_m, height_m)) * width_m / coarse.shape[1]))
    picture = Image.fromarray(coarse.repeat(zoom, 0).repeat(zoom, 1))
    per_m = picture.width / width_m
    if width_m > height_m:
        picture, width_m, height_m = picture.transpose(Image.Transpose.ROTATE_90), height_m, width_m
    tab_m = TAB_M * target.is_tag
    page_m = max(PAGE_M[0], width_m + 2 * MARGIN_M), max(PAGE_M[1], height_m + tab_m + MARGIN_M + FOOT_M)
    page = Image.new("1", (round(page_m[0] * per_m), round(page_m[1] * per_m)), 1)
    left, top, pen = (page.width - picture.width) // 2, round(MARGIN_M * per_m), ImageDraw.Draw(page)
    page.paste(picture, (left, top))
    font, thin = ImageFont.load_default(0.0035 * per_m), max(1, round(0.0002 * per_m))
    if target.is_tag:
        bottom = top + picture.height + tab_m * per_m
        pen.rectangle((left - thin, top - thin, left + picture.width + thin, bottom), outline=0, width=thin)
        pen.text((page.width / 2, bottom - tab_m / 2 * per_m), "grip here", 0, font, "mm")
    x, y = page.width / 2 - 0.05 * per_m, page.height - (FOOT_M - 0.012) * per_m
    for mm in range(101):
        at, tall_m = x + mm / 1000 * per_m, 0.005 if mm % 10 == 0 else 0.0035 if mm % 5 == 0 else 0.002
        pen.line((at, y, at, y - tall_m * per_m), 0, thin)
    advice = f"This ruler must measure 100 mm: print at 100%, and glue the print to card.\n{label_of(target)}"
    pen.multiline_text((page.width / 2, y + 0.003 * per_m), advice, 0, font, "ma", 0.002 * per_m, "center")
    return page, per_m


def sheet_pdf(target: Target) -> bytes:
    (page, per_m), content = draw_sheet(target), io.BytesIO()
    page.save(content, "PDF", resolution=per_m * 0.0254, title=label_of(target))
    return content.getvalue()
