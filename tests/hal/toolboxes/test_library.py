import datetime
import os
import zipfile
from contextlib import closing

import pytest
from made_documents import make_docx, make_pdf, make_xlsx
from zenrig.core.agent.task import MAX_RESULT
from zenrig.core.errors import ConfigError, missing_extra
from zenrig.core.skills.results import result_text
from zenrig.hal.store import Store
from zenrig.hal.toolboxes import library as module
from zenrig.hal.toolboxes.documents import Limits, Reader, read_document
from zenrig.hal.toolboxes.library import Library


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "library").mkdir()
    return tmp_path / "library"


@pytest.fixture
def store(tmp_path):
    with closing(Store(tmp_path / "agent.sqlite", durable=False)) as store:
        yield store


@pytest.fixture
def library(store, folder):
    return Library(store, [folder])


def test_each_kind_of_document_is_found_with_its_place_and_as_it_is_shown(library, folder):
    make_pdf(folder / "Manual.PDF", "Welcome", "Grease the gearbox\nevery 500 hours, José")
    edits = "<w:del><w:r><w:delText>four</w:delText></w:r></w:del><w:ins><w:r><w:t>six</w:t></w:r></w:ins>"
    table = [("Door", "Key"), ("Cellar", "K7")]
    make_docx(folder / "rules.docx", "Nights", "It ends at ", xml=edits, table=table, footer="Revision C")
    row = ["bearing", (42, "00000"), (0.075, "0.0%"), (datetime.date(2027, 3, 1), "d.m.yy"), 0.1 + 0.2]
    make_xlsx(folder / "stock.xlsx", Tools=[["saw"]], Parts=[[], row])
    (folder / "deep").mkdir()
    (folder / "deep" / "notes.txt").write_bytes("\ufeffThe charger hums.\r\n倉庫の鍵は受付にある".encode())
    for words, expected in {
        "when is it greased?": "[Manual.PDF, page 2, passage 2]\nGrease the gearbox\nevery 500 hours, José",
        "jose": "José",
        "cellar": "[rules.docx, Nights, passage 1]\nNights\nIt ends at six\nDoor | Key\nCellar | K7",
        "revision": "[rules.docx, footer, passage 2]\nRevision C",
        "bearings": "sheet Parts, from row 2, passage 2]\nbearing | 00042 | 7.5% | 2027-03-01 | 0.3",
        "受付": "[deep/notes.txt, passage 1]\nThe charger hums.\n倉庫",
    }.items():
        assert expected in library.search_library(words)


def test_a_changed_or_removed_document_is_never_answered_from(library, folder):
    (note := folder / "note.md").write_text("The code is apple")
    assert "apple" in library.search_library("code")
    before = note.stat()
    note.write_text("The code is lemon")
    os.utime(note, ns=(before.st_atime_ns, before.st_mtime_ns + 1))
    assert "lemon" in library.search_library("code")
    assert library.search_library("apple") == "No passage has those words."
    note.unlink()
    assert library.search_library("code") == "No passage has those words."


def test_an_unchanged_document_is_not_read_again_after_a_restart(library, store, folder, monkeypatch):
    (folder / "note.md").write_text("The code is apple")
    library.catch_up()
    monkeypatch.delattr(Reader, "read")
    assert "apple" in Library(store, [folder]).search_library("code")


def test_a_document_that_needs_the_extra_waits_until_that_is_installed(library, folder, monkeypatch):
    def parse(_, path):
        tried.append(path)
        raise missing_extra("reading it", "documents")

    tried = []
    make_pdf(folder / "manual.pdf", "The code is apple")
    with monkeypatch.context() as base_install:
        base_install.setattr(Reader, "_parse", parse)
        base_install.setattr(module, "has_parsers", lambda: False)
        assert "needs an extra" in library.list_documents()
        assert "can't be read" in library.search_library("code")
    assert len(tried) == 1
    assert "apple" in library.search_library("code")


@pytest.mark.parametrize("words", ["pump valve", "pump gasket", "pump", "valve gasket"])
def test_sparing_common_words_leaves_the_best_passages_as_they_are(library, folder, monkeypatch, words):
    for number in range(30):
        text = "pump " * (1 + number % 7) + "valve " * (number % 3 == 0) + "gasket " * (number == 4)
        (folder / f"{number}.txt").write_text(text + "oil " * number)
    in_full = library.search_library(words)
    monkeypatch.setattr(module, "COMMON", 20)
    assert library.search_library(words) == in_full


def test_a_bad_file_is_named_with_its_cause_and_costs_no_other(library, folder):
    (folder / "good.txt").write_text("The code is apple")
    (folder / "cut.pdf").write_bytes(b"%PDF-1.4\n1 0 obj")
    (folder / "locked.docx").write_bytes(b"\xd0\xcf\x11\xe0" + bytes(600))
    (folder / "wide.txt").write_text("code", "utf-16")
    (folder / "old.doc").write_text("code")
    (folder / "~$open.docx").write_text("code")
    (folder / ".env").write_text("code")
    (folder.parent / "private.txt").write_text("code")
    (folder / "link.txt").symlink_to(folder.parent / "private.txt")
    os.mkfifo(folder / "pipe.txt")
    make_pdf(folder / "scan.pdf", b"0 0 9 9 re f")
    assert library.search_library("code") == (
        "[good.txt, passage 1]\nThe code is apple\n7 of the files can't be read; list_documents says why."
    )
    causes = {"cut.pdf": "damaged", "locked.docx": "password", "wide.txt": "UTF-8", "old.doc": "save it as"}
    causes |= {"link.txt": "leads out", "pipe.txt": "not a regular file", "scan.pdf": "OCR"}
    for name, cause in causes.items():
        assert cause in library.list_documents(name)


def test_a_bomb_is_refused_by_the_limit_that_it_passes_and_the_reader_goes_on(folder):
    with zipfile.ZipFile(folder / "zeros.docx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("word/document.xml", bytes(2**21))
    make_pdf(folder / "long.pdf", *["many words " * 8] * 20)
    causes = {"zeros.docx": "unpacks to more", "long.pdf": "1,000 characters"}
    with closing(Reader(Limits(unpacked_bytes=2**20, characters=1000))) as reader:
        for name, cause in causes.items():
            with pytest.raises(ConfigError, match=f"{name}: .*{cause}"):
                reader.read(folder / name)
        assert reader.read(make_pdf(folder / "fine.pdf", "Hello")) == [("page 1", "Hello")]


def test_a_document_that_keeps_its_parser_busy_is_given_up(folder):
    make_pdf(folder / "busy.pdf", b"BT /F 1 Tf " + b"(a) Tj " * 2**16 + b"ET")
    with (
        closing(Reader(Limits(cpu_s=0.001))) as reader,
        pytest.raises(ConfigError, match=r"limit of 0\.001 s"),
    ):
        reader.read(folder / "busy.pdf")


@pytest.mark.parametrize("word", ["plain ", '"\\\x01', "倉庫", "x\n"])
def test_a_long_document_reaches_the_model_whole_and_in_order(library, folder, word):
    (folder / "long.txt").write_text("".join(f"{word}{number}" for number in range(2000)))
    text, page, passage = "", "", 1
    while not page.endswith(f"(the last passage is {passage - 1})"):
        page = library.read_document("long.txt", passage)
        assert len(result_text(page).encode()) <= MAX_RESULT
        text += "".join(line for line in page.splitlines()[:-1] if not line.startswith("[long.txt"))
        passage += page.count("[long.txt")
    assert "".join(text.split()) == "".join(read_document(folder / "long.txt")[0].text.split())


@pytest.mark.parametrize("words", ['"', "NEAR(a b) OR", "text: *", "'; DROP TABLE library_files; --", "\0"])
def test_a_query_is_only_words(library, folder, words):
    (folder / "note.md").write_text("The code is apple")
    assert library.search_library(words) == "No passage has those words."


def test_only_the_librarys_own_documents_can_be_read(library, folder):
    (folder.parent / "private.txt").write_text("code")
    for name in ("../private.txt", str(folder.parent / "private.txt")):
        with pytest.raises(ConfigError, match="unknown document"):
            library.read_document(name)


def test_what_is_not_indexed_is_said(store, folder, monkeypatch):
    for number in range(3):
        (folder / f"{number}.txt").write_text("words")
    library = Library(store, [folder, folder.parent / "gone"])
    assert "gone can't be read: No such file" in (note := library.catch_up(within_s=0))
    assert "2 documents are not indexed yet" in note
    monkeypatch.setattr(module, "MAX_CHARACTERS", 10)
    assert "1 documents are past the library's limit" in library.search_library("words")
    monkeypatch.setattr(module, "MAX_FILES", 2)
    assert "Only 2 files" in library.list_documents()
