"""Small PDF, DOCX and XLSX files, made on the spot."""

import zlib


def make_pdf(path, *pages):
    """A page is its lines of text, or the bytes of its content stream."""
    kids = " ".join(f"{4 + 2 * number} 0 R" for number in range(len(pages)))
    objects = [
        b"<< /Type /Catalog /Pages 2 0 R >>",
        f"<< /Type /Pages /Kids [{kids}] /Count {len(pages)} /MediaBox [0 0 595 842] >>".encode(),
        b"<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica /Encoding /WinAnsiEncoding >>",
    ]
    for page in pages:
        if isinstance(page, str):
            lines = "".join(f"({line}) Tj T* " for line in page.splitlines())
            page = f"BT /F 10 Tf 12 TL 50 800 Td {lines}ET".encode("cp1252")
        packed, font = zlib.compress(page, 1), b"/Resources << /Font << /F 3 0 R >> >>"
        objects.append(b"<< /Type /Page /Parent 2 0 R %b /Contents %d 0 R >>" % (font, len(objects) + 2))
        objects.append(
            b"<< /Filter /FlateDecode /Length %d >>\nstream\n%b\nendstream" % (len(packed), packed)
        )
    content, table = b"%PDF-1.4\n", b"xref\n0 %d\n0000000000 65535 f \n" % (len(objects) + 1)
    for number, one in enumerate(objects, 1):
        table += b"%010d 00000 n \n" % len(content)
        content += b"%d 0 obj\n%b\nendobj\n" % (number, one)
    end = b"trailer\n<< /Size %d /Root 1 0 R >>\nstartxref\n%d\n%%%%EOF\n" % (len(objects) + 1, len(content))
    path.write_bytes(content + table + end)
    return path


def make_docx(path, heading, *paragraphs, table=(), footer="", xml=""):
    import docx
    from docx.oxml import parse_xml
    from docx.oxml.ns import nsdecls

    document = docx.Document()
    document.add_heading(heading)
    for paragraph in paragraphs:
        last = document.add_paragraph(paragraph)
    if xml:
        last._p.extend(parse_xml(f"<w:p {nsdecls('w')}>{xml}</w:p>"))
    if table:
        for row, texts in zip(document.add_table(len(table), len(table[0])).rows, table, strict=True):
            for cell, text in zip(row.cells, texts, strict=True):
                cell.text = text
    if footer:
        document.sections[0].footer.paragraphs[0].text = footer
    document.save(path)
    return path


def make_xlsx(path, **sheets):
    """A cell is a value, or a value and its number format."""
    from xlsxwriter import Workbook

    with Workbook(path) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for row, cells in enumerate(rows):
                for column, cell in enumerate(cells):
                    value, shown = cell if isinstance(cell, tuple) else (cell, None)
                    sheet.write(row, column, value, shown and book.add_format({"num_format": shown}))
    return path
