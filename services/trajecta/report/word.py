"""A report as a Word file, with real tables, and figures as pictures."""

import io
import itertools
from collections.abc import Iterator

import docx
from docx.document import Document
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.shared import Inches, Pt

from trajecta.report.blocks import Report, Table
from trajecta.report.drawing import WIDTH, picture, printable
from trajecta.report.figures import Figure

MOST_ROWS = 200


def render(report: Report) -> bytes:
    document = docx.Document()
    page = document.sections[0]
    page.left_margin = page.right_margin = Inches((8.5 - WIDTH) / 2)
    document.styles["Caption"].paragraph_format.keep_with_next = True
    document.styles["Caption"].paragraph_format.space_before = Pt(14)
    document.core_properties.title = printable(report.title)[:250]
    document.core_properties.author, document.core_properties.comments = "Trajecta", ""

    document.add_heading(printable(report.title), 0)
    _note(document, " · ".join(f"{name}: {value}" for name, value in report.about.items()), {})
    for sentence in report.finding:
        document.add_paragraph(printable(sentence))
    for warning in report.warnings:
        paragraph = document.add_paragraph()
        paragraph.add_run("Warning. ").bold = True
        paragraph.add_run(printable(warning))
    _note(document, "", report.finding_terms)
    numbers = {Figure: itertools.count(1), Table: itertools.count(1)}
    for heading, blocks in report.sections.items():
        document.add_heading(printable(heading))
        for block in blocks:
            _block(document, block, numbers[type(block)])
    document.add_heading("Methods")
    for words in report.methods:
        document.add_paragraph(printable(words))
    _note(document, "", report.methods_terms)
    for block in report.sources:
        _block(document, block, numbers[type(block)])
    document.save(file := io.BytesIO())
    return file.getvalue()


def _block(document: Document, block: Figure | Table, numbers: Iterator[int]) -> None:
    document.add_paragraph(
        printable(f"{type(block).__name__} {next(numbers)}. {block.title}"), "Caption"
    )
    note = block.note
    if isinstance(block, Figure):
        document.add_picture(io.BytesIO(picture(block, "png")), Inches(WIDTH))
    else:
        _table(document, block)
        if len(block.frame) > MOST_ROWS:
            note = f"The first {MOST_ROWS} of {len(block.frame):,} rows. {note}"
    _note(document, note, block.terms)


def _table(document: Document, block: Table) -> None:
    rows = [block.columns, *block.rows(MOST_ROWS)]
    table = document.add_table(0, len(block.columns), "Light Shading")
    # Each column is as wide as its longest word needs, and the rest goes by the length of its text.
    size = 9 if len(block.columns) < 7 else 7 if len(block.columns) < 10 else 6
    columns = list(zip(*rows, strict=True))
    words = [
        min(max(len(word) for cell in each for word in [*cell.split(), ""]), 20) + 5
        for each in columns
    ]
    needs = [
        word + min(max(map(len, each[1:]), default=0), 40) / 4
        for word, each in zip(words, columns, strict=True)
    ]
    widths = [Inches(WIDTH * need / sum(needs)) for need in needs]
    table.autofit = False
    table._tbl.tblPr.find(qn("w:tblLook")).attrib.update(
        {qn("w:noHBand"): "1", qn("w:val"): "0620"}
    )  # no stripes
    for column, width in zip(table.columns, widths, strict=True):
        column.width = width
    for at, texts in enumerate(rows):
        row = table.add_row()
        settings = row._tr.get_or_add_trPr()  # python-docx has no names for these two
        settings.extend(OxmlElement(name) for name in ["w:cantSplit", *["w:tblHeader"] * (at == 0)])
        for cell, text in zip(row.cells, texts, strict=True):
            run = cell.paragraphs[0].add_run(printable(text))
            run.font.size, run.bold = Pt(size), at == 0
            cell.paragraphs[0].paragraph_format.keep_with_next = at < 2 or len(rows) < 15


def _note(document: Document, note: str, terms: dict[str, str]) -> None:
    if not (note or terms):
        return
    paragraph = document.add_paragraph()
    paragraph.paragraph_format.space_before = Pt(4)
    paragraph.add_run(printable(f"{note} ".lstrip()))
    for word, meaning in terms.items():
        paragraph.add_run(word).italic = True
        paragraph.add_run(f": {meaning}. ")
    for run in paragraph.runs:
        run.font.size = Pt(9)
