import csv
import io
import zipfile
from contextlib import closing

import openpyxl
import pytest
from markdown_it import MarkdownIt
from PIL import Image
from zenrig.core.errors import ConfigError
from zenrig.hal.store import Store
from zenrig.hal.toolboxes.reports import MAX_ROWS, Reports

CELLS = [
    *(
        "=1+1",
        "+A1",
        "-A1",
        "@SUM(A1)",
        "\t=1",
        "{=A1}",
        "a;=1+1",
        'a;"=1',
        "007",
        "1e5",
        "-3.5",
        "1/2",
        "TRUE",
    ),
    *("http://127.0.0.1/", "<r><t>a</t></r>", "<img src=x>", "![a](b)", "[a][1]", "a|b", "*a*", "`", "\\"),
    *("&lt;", 'say "hi", then\ngo', "Größe 倉庫", "\\<b>"),
]
ROWS = [["cell", "n"], *([cell, "x"] for cell in CELLS)]


@pytest.fixture
def store(tmp_path):
    with closing(Store(tmp_path / "agent.sqlite", durable=False)) as store:
        yield store


@pytest.fixture
def picture(tmp_path):
    Image.new("RGBA", (2048, 1024), "blue").save(tmp_path / "kitchen.png")
    return tmp_path / "kitchen.png"


def written(store, title, *content):
    Reports(store).write(title, *content)
    return Reports(store).file(title)


def test_every_cell_of_a_workbook_is_the_text_that_was_given(store, picture):
    content = written(store, "=Round", "xlsx", "=2+2", ROWS, [picture])
    table, notes = openpyxl.load_workbook(io.BytesIO(content))
    assert [[cell.value for cell in row] for row in table.rows] == ROWS
    cells = [cell for sheet in (table, notes) for row in sheet.rows for cell in row if cell.value]
    assert {(cell.data_type, cell.number_format, cell.hyperlink) for cell in cells} == {("s", "@", None)}
    assert [cell.value for cell in cells[-3:]] == ["=Round", "=2+2", "kitchen"]
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        assert Image.open(io.BytesIO(archive.read("xl/media/image1.jpeg"))).size == (1024, 512)


def test_no_cell_of_a_csv_file_is_a_formula_with_either_separator(store):
    text = written(store, "Round", "csv", "", [row[::-1] for row in ROWS], []).decode("utf-8-sig")
    assert [row[1].replace("'", "") for row in csv.reader(io.StringIO(text))][1:] == CELLS
    for separator in ",;":
        cells = [cell.strip() for row in csv.reader(io.StringIO(text), delimiter=separator) for cell in row]
        assert {cell for cell in cells if cell.startswith(tuple("=+-@"))} <= {"-3.5"}


def test_markdown_shows_cells_as_they_are_and_loads_nothing_from_elsewhere(store, picture):
    text = "\n\n".join(("- **one**", *CELLS, "[1]: http://127.0.0.1/", "```", "~~~"))
    content = written(store, "<b>Round", "md", text, ROWS, [picture]).decode()
    blocks = MarkdownIt("commonmark").enable("table").parse(content)
    cells = [blocks[n + 1].children for n, block in enumerate(blocks) if block.type == "td_open"][::2]
    assert [[one.content for one in cell] for cell in cells] == [[" ".join(cell.split())] for cell in CELLS]
    tokens = [*blocks, *(one for block in blocks for one in block.children or ())]
    kinds = {one.type for one in tokens}
    assert {"bullet_list_open", "strong_open"} <= kinds
    assert not kinds & {"html_inline", "html_block", "link_open", "fence"}
    assert [one.attrs["src"][:15] for one in tokens if one.type == "image"] == ["data:image/jpeg"]


def test_a_report_grows_after_a_restart_and_keeps_its_pictures(store, picture):
    written(store, "Night log", "md", "Monday", [["room"], ["hall"]], [picture])
    picture.unlink()
    content = written(store, "night  LOG", None, "Tuesday", [["room"], ["yard"]], [])
    assert b"# Night log\n\nMonday\n\nTuesday\n\n| room |\n|---|\n| hall |\n| yard |\n\n![kitchen]" in content
    assert b"Monday" not in written(store, "Night log", "md", "Anew", [], [])


@pytest.mark.parametrize(
    ("title", "text", "rows", "cause"),
    [
        ("Log", "", [["a"]], "row 1 has 1 cells, and the header has 2"),
        ("Log", "words", [], "holds only rows"),
        ("Log", "", [], "give some"),
        ("Log", "", [["1", "2"]] * MAX_ROWS, "at most 10,000 rows"),
        ("Logs", "", [["1", "2"]], "did you mean 'log'"),
    ],
)
def test_a_refused_addition_leaves_the_report_as_it_was(store, title, text, rows, cause):
    written(store, "Log", "csv", "", [["a", "b"]], [])
    with pytest.raises(ConfigError, match=cause):
        written(store, title, None, text, rows, [])
    assert written(store, "Log", None, "", [["c", "d"]], []).decode() == '\ufeff"a","b"\r\n"c","d"\r\n'
