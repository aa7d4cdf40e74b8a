"""The script that takes the text out of PDF, DOCX and XLSX files: a job as a line of JSON in, and one out.

It is a process of its own so that a file which crashes a parser, or keeps it busy, costs the agent nothing
and delays no stop. It imports nothing of zenrig, so that it starts quickly.
"""

import datetime
import json
import resource
import signal
import sys
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

Lines = Iterator[tuple[str, str]]  # where in the document, and the text

OLD_OFFICE = b"\xd0\xcf\x11\xe0"  # the container of files with a password, too
ROWS_PER_SECTION = 10
# Word stores a text box twice, the second time for old readers.
OWN = "[not(ancestor::*[local-name()='Fallback'])]"


class Unreadable(Exception):
    pass


def main() -> None:
    warnings.simplefilter("ignore")
    for line in sys.stdin:
        job = json.loads(line)
        with suppress(ValueError, OSError):  # macOS has no such limit
            resource.setrlimit(resource.RLIMIT_DATA, (job["memory_bytes"],) * 2)
        signal.setitimer(signal.ITIMER_PROF, job["cpu_s"])  # its signal ends the process, in C code too
        print(json.dumps(_answer(Path(job["path"]), job)), flush=True)


def _answer(path: Path, limits: dict[str, Any]) -> dict[str, Any]:
    kind, size = path.suffix.lower(), 0
    sections: list[tuple[str, list[str]]] = []
    try:
        if kind != ".pdf":
            _check_archive(path, limits["unpacked_bytes"])
        for where, text in {".pdf": _pdf, ".docx": _docx, ".xlsx": _xlsx}[kind](path):
            if (size := size + len(text) + 1) > limits["characters"]:
                raise Unreadable(f"holds more than the limit of {limits['characters']:,} characters")
            if not sections or sections[-1][0] != where:
                sections.append((where, []))
            sections[-1][1].append(text)
    except ImportError:
        return {"missing": True}
    except Unreadable as error:
        return {"error": str(error)}
    except MemoryError:
        return {"error": f"takes more than the limit of {limits['memory_bytes'] // 2**20} MiB of memory"}
    except Exception as error:
        cause = str(error).partition("\n")[0]
        return {"error": f"damaged, or no {kind[1:].upper()} file ({cause:.200})"}
    return {"sections": [(where, "\n".join(lines)) for where, lines in sections]}


def _check_archive(path: Path, limit_bytes: int) -> None:
    """zipfile gives no more of a member than its header declares."""
    with path.open("rb") as file:
        if file.read(4) == OLD_OFFICE:
            raise Unreadable("has a password, or is in Office's old format; save it anew, with no password")
        with zipfile.ZipFile(file) as archive:
            size = sum(one.file_size for one in archive.infolist())
    if size > limit_bytes:
        raise Unreadable(f"unpacks to more than the limit of {limit_bytes // 2**20} MiB")


def _pdf(path: Path) -> Lines:
    import pypdfium2 as pdfium

    try:
        document = pdfium.PdfDocument(path)
    except pdfium.PdfiumError as error:
        if error.err_code == pdfium.raw.FPDF_ERR_PASSWORD:
            raise Unreadable("has a password; save a copy with none") from None
        raise
    with closing(document):
        for number, page in enumerate(document, 1):
            with closing(page):
                text = page.get_textpage().get_text_bounded()
            yield f"page {number}", text.replace("\x02", "")  # PDFium's mark for a word broken over two lines


def _docx(path: Path) -> Lines:
    import docx
    from docx.oxml import parse_xml
    from lxml import etree  # pyright: ignore[reportAttributeAccessIssue]

    def finder(expression: str) -> Any:
        word = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
        return etree.XPath(expression, namespaces={"w": word})

    blocks = finder("(.//w:p | .//w:tr)[not(ancestor::w:tr or ancestor::w:p)]")
    cells, style = finder("w:tc | w:sdt/w:sdtContent/w:tc"), finder("string(w:pPr/w:pStyle/@w:val)")
    marks = "self::w:t or self::w:p or self::w:br or self::w:tab or self::w:noBreakHyphen"
    pieces = finder(f".//*[{marks}][not(ancestor::w:moveFrom)]{OWN}")  # deleted text is no w:t

    def piece(one: Any) -> str:
        name = one.tag.rpartition("}")[2]
        return (one.text or "") if name == "t" else "-" if name == "noBreakHyphen" else " "

    def words(block: Any) -> str:
        return " | ".join("".join(map(piece, pieces(one))).strip() for one in cells(block) or [block])

    document, where = docx.Document(str(path)), ""
    headings = {one.style_id for one in document.styles if (one.name or "").lower().startswith("heading")}
    for block in blocks(document.element.body):
        if (text := words(block)) and style(block) in headings:
            where = text
        yield where, text
    for link in document.part.rels.values():
        if (kind := link.reltype.rpartition("/")[2]) in ("header", "footer", "footnotes", "endnotes"):
            yield from ((kind, words(block)) for block in blocks(parse_xml(link.target_part.blob)))


def _xlsx(path: Path) -> Lines:
    import openpyxl

    with closing(openpyxl.load_workbook(path, read_only=True, data_only=True, keep_links=False)) as book:
        for sheet in book.worksheets:
            sheet.reset_dimensions()  # pyright: ignore[reportAttributeAccessIssue] - some programs store wrong ones
            first, count = 0, 0
            for number, row in enumerate(sheet.iter_rows(), 1):
                if text := " | ".join(map(_cell, row)).rstrip(" |"):
                    first, count = first if count % ROWS_PER_SECTION else number, count + 1
                    yield f"sheet {sheet.title}, from row {first}", text


def _cell(cell: Any) -> str:
    value, shown = cell.value, cell.number_format or ""
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    if type(value) in (int, float):
        if shown.endswith("%"):
            return f"{100 * value:.13g}%"
        if set(shown) == {"0"}:  # a part number or a postcode, with its leading zeros
            return f"{value:0{len(shown)}.15g}"
        return f"{value:.15g}"
    return "" if value is None else " ".join(str(value).split())


if __name__ == "__main__":
    with suppress(BrokenPipeError):  # its owner has died
        main()
