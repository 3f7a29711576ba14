"""A file as people really save it gives the result of the clean one, or a message."""

import gzip
import io
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest
from hypothesis import given
from hypothesis import strategies as st

import trajecta
from tests.examples import SIMPLE, two_groups
from trajecta.errors import TooLargeError
from trajecta.io import limits
from trajecta.io.reading import read_bytes
from trajecta.io.writing import to_csv

CLEAN = two_groups(14).assign(
    t=lambda table: table.t * 30,
    x=lambda table: (table.x * 100).round(1).mask(table.index % 11 == 3),
    site=lambda table: np.where(table.index < 30, "Málaga", "Zürich"),
    dx=lambda table: np.where((table.x > 1250) & (table.t > 0), "MCI", "CN"),
)
SPEC = SIMPLE | {
    "methods": [{"k": 2}],
    "covariates": ["site"],
    "diagnosis": {"column": "dx", "stages": ["CN", "MCI"]},
    "keep_distances": True,
}
TEXT = CLEAN.to_csv(index=False)
DATES = pd.Timestamp("2019-12-20") + pd.to_timedelta(CLEAN.t + CLEAN.index // 5 * 17, "D")


def csv(table=CLEAN, **options):
    return table.to_csv(**{"index": False} | options).encode()


def dated(form):
    return csv(CLEAN.assign(t=DATES.dt.strftime(form)))


def saved(write):
    write(buffer := io.BytesIO())
    return buffer.getvalue()


def workbook(buffer):
    with pd.ExcelWriter(buffer, engine="openpyxl") as book:
        pd.DataFrame({"Notes": ["Exported for the audit"]}).to_excel(book, sheet_name="About")
        CLEAN.assign(t=DATES).to_excel(
            book, sheet_name="Visits", index=False, startrow=2, startcol=1
        )


VARIANTS = {
    "semicolons": csv(sep=";", decimal=","),
    "quoted decimal commas": csv(decimal=","),
    "tabs": csv(sep="\t"),
    "bom": TEXT.encode("utf-8-sig"),
    "utf-16": TEXT.encode("utf-16"),
    "windows-1252": TEXT.encode("cp1252"),
    "crlf": csv(lineterminator="\r\n"),
    "cr": csv(lineterminator="\r"),
    "gzip": gzip.compress(csv()),
    "title": b"Visits, as exported\n\nsite 2,,,,\n" + csv(),
    "footer": csv() + b"\nSource: the clinic's records\n",
    "totals": csv() + b"Total,,81234.5,,\nMean,,1160.5,,\n",
    "blank rows": TEXT.replace("\np3,0", "\n\n,,,,\n  \np3,0").encode(),
    "header again": csv(CLEAN[:20]) + csv(CLEAN[20:]),
    "row numbers": csv(index=True),
    "headers in other case": csv(CLEAN.rename(columns=lambda name: f" {name.upper()} ")),
    "spaces": TEXT.replace(",", " , ").encode(),
    "diagnoses": TEXT.replace("MCI", " mci", 3).replace("CN", "Cn ", 5).encode(),
    "shuffled": csv(CLEAN.sample(frac=1, random_state=0)),
    "thousands": csv(CLEAN.assign(x=CLEAN.x.map("{:,.1f}".format, na_action="ignore"))),
    **{f"missing as {word}": csv(na_rep=word) for word in ("NA", "n/a", "NULL", ".", "-", "#N/A")},
    **{
        form: dated(form)
        for form in (
            *("%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y", "%m/%d/%y", "%Y%m%d"),
            *(
                "%d-%b-%Y",
                "%d-%b-%y",
                "%d%b%Y",
                "%B %d, %Y",
                "%Y-%m-%dT00:00:00Z",
                "%d/%m/%Y 00:00",
            ),
        )
    },
    "excel": saved(workbook),
    "parquet": saved(CLEAN.assign(t=DATES).astype({"dx": "category"}).to_parquet),
    "stata": saved(lambda f: CLEAN.astype({"dx": "category"}).to_stata(f, version=118)),
    "old stata": saved(lambda f: CLEAN.assign(t=DATES).to_stata(f, version=114)),
}


@pytest.fixture
def run(tmp_path):
    def run_on(data, **change):
        (tmp_path / "file").write_bytes(data)
        return trajecta.run(SPEC | change, tmp_path / "file")

    return run_on


def assert_as_clean(result, tables=("labels", "covariates", "transitions", "courses")):
    expected = trajecta.run(SPEC, CLEAN)
    np.testing.assert_allclose(result.distances(), expected.distances(), atol=1e-12)
    for name in tables:
        pd.testing.assert_frame_equal(result.table(name), expected.table(name))


@pytest.mark.parametrize("name", VARIANTS)
def test_gives_the_result_of_the_clean_file(run, name):
    assert_as_clean(run(VARIANTS[name]))


@pytest.mark.parametrize("writer", ["write_sav", "write_xport"])
def test_spss_and_sas(tmp_path, writer):
    table, options = CLEAN, {}
    if writer == "write_sav":
        table = CLEAN.assign(dx=(CLEAN.dx == "MCI") + 1.0, t=DATES.dt.date)
        options = {"variable_value_labels": {"dx": {1: "CN", 2: "MCI"}}}
    getattr(pyreadstat, writer)(table, tmp_path / "file", **options)
    assert_as_clean(trajecta.run(SPEC, tmp_path / "file"))


def test_a_row_per_measurement(run):
    long = CLEAN.rename(columns={"x": "v"}).assign(concept=3024128, unit_concept_id=8840)
    other = long.assign(concept=7, v="negative", unit_concept_id=0)
    columns = {"patient": "id", "time": "t", "variable": "concept", "value": "v"}
    change = {"columns": columns, "biomarkers": [3024128]}
    assert_as_clean(run(csv(pd.concat([long, other])), **change), ["labels", "covariates"])
    long.loc[0, "unit_concept_id"] = 8749
    with pytest.raises(trajecta.InputError, match="several units"):
        run(csv(long), **change)
    with pytest.raises(trajecta.InputError, match="never has '3024129'"):
        run(csv(other), **change | {"biomarkers": [3024129]})


@pytest.mark.parametrize("form", ["{}_{}", "{}.day{}", "{} {}d", "{}_m{:02}"])
def test_a_column_per_visit(run, form):
    wide = CLEAN.pivot(index=["id", "site"], columns="t", values=["x", "dx"])
    wide.columns = [form.format(*pair) for pair in wide.columns]
    assert_as_clean(run(csv(wide, index=True), columns={"patient": "id"}))


def test_covariates_from_a_second_table():
    second = CLEAN[["id", "site"]].drop_duplicates().rename(columns={"id": "who"})[::-1]
    spec, visits = (
        SPEC | {"patient_table": {"dataset": "b", "patient": "who"}},
        CLEAN.drop(columns="site"),
    )
    assert_as_clean(trajecta.run(spec, visits, others={"b": second}))
    with pytest.raises(trajecta.InputError, match="'p13' has several rows"):
        trajecta.run(spec, visits, others={"b": pd.concat([second, second[:1]])})


def test_declared_missing_codes(run):
    assert_as_clean(run(csv(na_rep="-4.0"), missing=[-4]))
    assert_as_clean(run(csv(na_rep="QNS"), missing={"x": ["QNS"]}))


def test_dates_that_could_be_either_way_round_need_an_answer(run):
    days = CLEAN.t // 180 + 1
    ambiguous = csv(CLEAN.assign(t=[f"{day}/3/2020" for day in days]))
    with pytest.raises(trajecta.InputError, match="day-first or month-first"):
        run(ambiguous)
    assert run(ambiguous, date_order="day_first").cohort.timeline == {"x": [0, 1, 2, 3, 4]}
    with pytest.raises(trajecta.InputError, match="no readable time in row 3"):
        run(b"id,t,x,dx,site\n1,25/12/2020,1,CN,a\n1,12/26/2020,1,CN,a\n1,27/12/2020,1,CN,a\n")


def values(text, name="x"):
    dataset = read_bytes(text.encode())
    return dataset.numbers(dataset.summary.column(name, name)).values.tolist()


def test_a_comma_is_never_guessed():
    with pytest.raises(trajecta.InputError, match="row 2, the comma could mark"):
        values("id;x\n1;1,234\n2;987\n")
    assert values("id;x;y\n1;1,234;0,5\n") == [1.234]
    assert values("id;x;y\n1;1,234;0.5\n") == [1234]
    assert values("id;x;y\n1;1.234;0,5\n2;987;1\n") == [1234, 987]


@given(st.lists(st.floats(-1e9, 1e9), min_size=1, max_size=20), st.sampled_from(".,"))
def test_numbers_are_read_exactly(numbers, mark):
    rows = "".join(f"{i};{number!r}\n" for i, number in enumerate([0.5, *numbers]))
    assert values("id;x\n" + rows.replace(".", mark))[1:] == numbers


def test_assay_limits_are_kept_and_counted():
    text = "id,x\n1,>1700\n2,< 200\n3,≥8.5\n4,3\n"
    assert values(text) == [1700, 200, 8.5, 3]
    assert read_bytes(text.encode()).summary.columns[1].censored == 3


def test_ids_stay_text_also_in_a_spreadsheet(run):
    ids = {"p0": "007", "p1": "7", "p2": "7.0", "p3": "=1+1", "p4": "-5"}
    labels = run(csv(CLEAN.replace({"id": ids}))).labels()
    assert set(ids.values()) < set(labels.patient)
    written = {line.split(",")[0] for line in to_csv(labels).decode().splitlines()}
    assert {"007", "7", "'=1+1", "-5"} < written


def test_headers_that_differ_in_case_stay_apart():
    text = "id,ab,AB,c,c\n1,2,3,4,5\n"
    assert (values(text, "ab"), values(text, "AB")) == ([2], [3])
    with pytest.raises(trajecta.InputError, match="could mean 'ab', 'AB'"):
        values(text, "Ab")
    with pytest.raises(trajecta.InputError, match=r"'c \(column 4\)'"):
        values(text, "c")


def test_the_summary_shows_how_the_file_was_read():
    summary = read_bytes(("Title\n" + csv(sep=";", decimal=",").decode()).encode("cp1252")).summary
    read = summary.read
    assert (read.encoding, read.separator, read.header_row, summary.rows) == ("cp1252", ";", 2, 70)
    assert (summary.columns[2].decimal, summary.columns[2].missing) == (",", 7)
    assert read_bytes(VARIANTS["excel"]).summary.read.sheet == "Visits"


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"id,t,x\n1,0,2\n1,1,3\n1,2,4\n1,3,4\n1,4,2,5\n", "Row 6 has more cells"),
        (b'id,t,x\n1,0,2\n1,1,"3\n1,2,4\n', "Row 3 has an unclosed"),
        (VARIANTS["gzip"][:-20], "cut off"),
        (VARIANTS["excel"][:500], "damaged"),
        (VARIANTS["parquet"][:-9], "damaged"),
        (b"id t x\n1 0 2\n", "two columns or more"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_broken_files_are_named(data, message):
    with pytest.raises(trajecta.InputError, match=message):
        read_bytes(data)


@given(st.text('a1,;."\n\r \t-/:', max_size=60))
def test_no_text_crashes_the_reader(text):
    try:
        assert read_bytes(text.encode()).summary.rows > 0
    except trajecta.InputError as error:
        assert str(error).endswith((".", "?"))


def test_a_file_that_is_nearly_all_empty_is_refused_before_it_is_spread_out():
    book = openpyxl.Workbook()
    book.active.append(range(20))
    book.active["A1000001"] = 1
    rows, wide = b"id,t,x\n" + b",,\r\n" * 3_000_000, b"a," * 9999 + b"a\n" + b"1\n" * 9999
    for data, message in (
        (saved(book.save), "down to row 1,000,001 and across to column T"),
        (rows, "empty rows"),
        (gzip.compress(rows, 1)[:-9], "empty rows"),  # before the damaged end is reached
        (wide, "end long before the header"),
    ):
        with pytest.raises(TooLargeError, match=message):
            read_bytes(data)
    assert read_bytes(csv() + b",,,,\n" * 2**20).summary.rows == len(CLEAN)  # as Excel leaves it


def test_limits(monkeypatch):
    with pytest.raises(TooLargeError, match="20,001 columns"):
        read_bytes(b",".join([b"a"] * 20_001) + b"\n" + b",".join([b"1"] * 20_001))
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1000000"] = 1
    with pytest.raises(TooLargeError, match="16,384,000,000 cells"):
        read_bytes(saved(book.save))
    monkeypatch.setattr(limits, "MAX_ROWS", 69)
    for name in ("tabs", "parquet", "stata"):
        with pytest.raises(TooLargeError, match="70 rows"):
            read_bytes(VARIANTS[name])
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 10**6)
    with zipfile.ZipFile(
        bomb := io.BytesIO(VARIANTS["excel"]), "a", zipfile.ZIP_DEFLATED
    ) as archive:
        archive.writestr("padding", bytes(2 * 10**6))
    for data in (bomb.getvalue(), gzip.compress(bytes(2 * 10**6))):
        with pytest.raises(TooLargeError, match="unpacks to more"):
            read_bytes(data)
