"""A report as Markdown, CSV or XLSX. Whatever its words are, none becomes a formula, a link or markup."""

import base64
import csv
import io
import re
from collections.abc import Callable, Sequence
from typing import Any, Literal

from PIL import Image

from ...core.messages.message import Record

Format = Literal["md", "csv", "xlsx"]

ROW_PIXELS = 20  # a spreadsheet's default
SHOWN_PIXELS = 640
COLUMN_WIDTH, NOTES_WIDTH, MAX_LINES = 60, 90, 27  # in characters; no row can be higher

_NUMBER = re.compile(r"[-+]?[0-9]+([.,][0-9]+)?")
# Where the list separator is a semicolon, a spreadsheet begins a new cell after each.
_FORMULA = re.compile(r'(^|;(?!\s))(?=[\s"]*+[-+=@－＋＝＠])')


class Report(Record):
    title: str
    format: Format
    text: str = ""
    rows: tuple[tuple[str, ...], ...] = ()  # the first is the header
    pictures: tuple[str, ...] = ()  # their captions


def render(report: Report, jpegs: Sequence[bytes]) -> bytes:
    return _WRITERS[report.format](report, jpegs)


def _markdown(report: Report, jpegs: Sequence[bytes]) -> bytes:
    """The text keeps its lists, headings and emphasis. The pictures are inside, so the file can travel."""
    table = [f"| {' | '.join(map(_literal, row))} |" for row in report.rows]
    if table:
        table.insert(1, "|" + "---|" * len(report.rows[0]))
    blocks = (
        f"# {_literal(report.title)}",
        re.sub(r"[\\<\[`~&]", r"\\\g<0>", report.text),
        "\n".join(table),
        *(f"![{_literal(caption)}][{number}]" for number, caption in enumerate(report.pictures, 1)),
        *(
            f"[{n}]: data:image/jpeg;base64,{base64.b64encode(one).decode()}"
            for n, one in enumerate(jpegs, 1)
        ),
    )
    return "\n\n".join(filter(None, blocks)).encode() + b"\n"


def _literal(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|~&#$]", r"\\\g<0>", " ".join(text.split()))


def _csv(report: Report, _: Sequence[bytes]) -> bytes:
    """CSV has no types, so an apostrophe goes before what would be a formula."""
    file = io.StringIO()
    csv.writer(file, quoting=csv.QUOTE_ALL).writerows(
        [cell if _NUMBER.fullmatch(cell) else _FORMULA.sub(r"\1'", cell) for cell in row]
        for row in report.rows
    )
    return file.getvalue().encode("utf-8-sig")  # by the mark, Excel knows that it is UTF-8


def _xlsx(report: Report, jpegs: Sequence[bytes]) -> bytes:
    from xlsxwriter import Workbook

    file = io.BytesIO()
    with Workbook(file, {"in_memory": True}) as book:
        book.set_properties({"title": report.title})
        as_text = {"num_format": "@", "text_wrap": True, "valign": "top"}  # also after the cell is edited
        plain, bold = book.add_format(as_text), book.add_format(as_text | {"bold": True})

        def fill(name: str, rows: Sequence[Sequence[str]], widths: Sequence[int]) -> Any:
            sheet = book.add_worksheet(name)
            sheet.ignore_errors({"number_stored_as_text": "A1:XFD1048576"})
            for column, width in enumerate(widths):
                sheet.set_column(column, column, width)
            for row, cells in enumerate(rows):
                # LibreOffice fits no row to its wrapped text by itself.
                sheet.set_row_pixels(row, ROW_PIXELS * min(MAX_LINES, max(map(_lines, cells, widths))))
                for column, cell in enumerate(cells):
                    sheet.write_string(row, column, cell, plain if row else bold)
            return sheet

        if rows := report.rows:
            widths = [min(COLUMN_WIDTH, max(map(len, cells)) + 4) for cells in zip(*rows, strict=True)]
            sheet = fill("Table", rows, widths)
            sheet.freeze_panes(1, 0)
            sheet.autofilter(0, 0, len(rows) - 1, len(widths) - 1)
        if report.text or jpegs:
            lines = [[line] for line in (report.title, *report.text.splitlines())]
            sheet, row = fill("Notes", lines, [NOTES_WIDTH]), len(lines) + 1
            for caption, jpeg in zip(report.pictures, jpegs, strict=True):
                width, height = Image.open(io.BytesIO(jpeg)).size
                scale = min(1.0, SHOWN_PIXELS / width)
                options = {"image_data": io.BytesIO(jpeg), "x_scale": scale, "y_scale": scale}
                sheet.write_string(row, 0, caption, bold)
                sheet.insert_image(row + 1, 0, "picture.jpg", options | {"description": caption})
                row += 3 + int(height * scale) // ROW_PIXELS
    return file.getvalue()


def _lines(cell: str, width: int) -> int:
    return sum(len(line) // width + 1 for line in cell.split("\n"))


_WRITERS: dict[Format, Callable[[Report, Sequence[bytes]], bytes]] = {
    "md": _markdown,
    "csv": _csv,
    "xlsx": _xlsx,
}
