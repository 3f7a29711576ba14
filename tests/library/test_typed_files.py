"""Parquet, Excel, SPSS and SAS keep types of their own, and each must give the right value."""

import datetime
import decimal
import io
import uuid
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pyreadstat
import pytest

import trajecta
from tests.examples import SIMPLE, two_groups
from trajecta.io.reading import read_bytes, read_file

VISITS = two_groups(12)
NUMBER = VISITS.id.str[1:].astype(int)


@pytest.fixture
def run(tmp_path):
    def run_on(data, sheet=None, **change):
        (tmp_path / "file").write_bytes(data)
        return trajecta.run(SIMPLE | change, tmp_path / "file", sheet=sheet)

    return run_on


def parquet(**columns):
    table = pa.table({name: pa.array(VISITS[name]) for name in VISITS} | columns)
    pyarrow.parquet.write_table(table, buffer := io.BytesIO())
    return buffer.getvalue()


def numbers(data, name="x"):
    dataset = read_bytes(data)
    return dataset.numbers(dataset.summary.column(name, name)).values.tolist()


@pytest.mark.parametrize(
    ("ids", "first"),
    [
        (pa.array([decimal.Decimal(10**17 + n) for n in NUMBER], pa.decimal128(38)), str(10**17)),
        (
            pa.array([decimal.Decimal(10**17 + n) for n in NUMBER], pa.decimal128(38, 9)),
            str(10**17),
        ),
        (pa.array(2**60 + NUMBER), str(2**60)),
        (pa.array([2**63 + n for n in NUMBER], pa.uint64()), str(2**63)),
        (pa.array([uuid.UUID(int=n).bytes for n in NUMBER], pa.uuid()), str(uuid.UUID(int=0))),
        (pa.array([bytes([255, n]) for n in NUMBER]), "ff00"),
    ],
    ids=["decimal", "decimal with places", "int64", "uint64", "uuid", "bytes"],
)
def test_large_ids_stay_apart(run, ids, first):
    labels = run(parquet(id=ids, unused=pa.array(2**62 + NUMBER)), missing=[-4]).labels()
    assert (labels.patient[0], labels.cluster.tolist()) == (first, [0, 1] * 6)


def test_ids_that_have_lost_digits_are_refused(run):
    for data in (
        parquet(id=pa.array(1e17 + NUMBER)),
        VISITS.assign(id="1.23457E+17").to_csv(index=False).encode(),
    ):
        with pytest.raises(trajecta.InputError, match="has lost digits"):
            run(data)


def test_uuids_in_a_frame_are_ids():
    result = trajecta.run(SIMPLE, VISITS.assign(id=[uuid.UUID(int=n) for n in NUMBER]))
    assert result.labels().patient[1] == str(uuid.UUID(int=1))


def test_a_column_of_lists_matters_only_if_it_is_asked_for(run):
    data = parquet(notes=pa.array([["a"]] * 60), device=pa.array([{"make": 1}] * 60))
    assert run(data).model().sizes == [6, 6]
    with pytest.raises(trajecta.InputError, match="'notes' holds lists"):
        run(data, covariates=["notes"])


@pytest.mark.parametrize("index", [pd.RangeIndex(100, 124, 2), pd.Index(list("abcdefghijkl"))])
def test_an_id_that_pandas_stored_as_the_index(run, index):
    wide = VISITS.assign(id=NUMBER).pivot(index="id", columns="t", values="x").add_prefix("x_")
    data = wide.set_axis(index.rename("id")).to_parquet()
    labels = run(data, columns={"patient": "id"}).labels()
    assert labels.patient.tolist() == list(map(str, index))
    assert labels.cluster.tolist() == [0, 1] * 6


@pytest.mark.parametrize("code", [-9.9, "-9.9"])
def test_a_declared_code_matches_in_float32(run, code):
    x = pa.array(VISITS.x.mask(VISITS.index == 7, -9.9), pa.float32())
    assert run(parquet(x=x), missing=[code]).cohort.values["x"].read == 59


@pytest.mark.parametrize(("writer", "form"), [("write_sav", "TIME8"), ("write_xport", "TIME8.")])
def test_elapsed_times_go_past_a_day(tmp_path, writer, form):
    table = VISITS.assign(t=VISITS.t * 2 * 3600.0 + 1800)
    getattr(pyreadstat, writer)(table, tmp_path / "file", variable_format={"t": form})
    cohort = trajecta.run(SIMPLE, tmp_path / "file").cohort
    assert (cohort.timeline["x"], cohort.time_unit) == ([0.5, 12.5, 24.5, 36.5, 48.5], "hours")


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_a_transport_file_in_either_encoding(tmp_path, encoding):
    pyreadstat.write_xport(VISITS.assign(site="Zzzzzzzzzz"), tmp_path / "file")
    data = (
        (tmp_path / "file").read_bytes().replace(b"Zzzzzzzzzz", "Zürich".encode(encoding).ljust(10))
    )
    dataset = read_bytes(data)
    assert dataset.texts(dataset.summary.column("site", "site"))[1] == ["Zürich"]


def test_sas_value_labels_come_from_the_catalog(run, tmp_path):
    """The catalog has one format, STAGE, which calls 1 CN and 2 MCI."""
    table = VISITS.assign(dx=1.0 + (VISITS.x > 13))
    pyreadstat.write_xport(table, tmp_path / "visits.xpt", variable_format={"dx": "STAGE8."})
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.write(tmp_path / "visits.xpt", "visits.xpt")
        archive.write(Path(__file__).with_name("stages.sas7bcat"), "formats.sas7bcat")
    result = run(buffer.getvalue(), diagnosis={"column": "dx", "stages": ["CN", "MCI"]})
    assert result.table("transitions")["last"].tolist() == ["CN", "MCI"]


def workbook(sheets, hidden=(), formats=None):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        sheet.sheet_state = "hidden" if name in hidden else "visible"
        for row in rows:
            sheet.append(row)
        for cell, shown in (formats or {}).items():
            sheet[cell].number_format = shown
    book.save(buffer := io.BytesIO())
    return buffer.getvalue()


def column(*cells, **options):
    return workbook({"a": [["id", "x"], *enumerate(cells)]}, **options)


def test_typed_numbers_are_not_read_again_as_text():
    assert numbers(column(1.234, "<0,5", 1200, "1.200,5")) == [1.234, 0.5, 1200, 1200.5]
    assert numbers(column(1.234, "<0.5", 1e-7)) == [1.234, 0.5, 1e-7]
    with pytest.raises(trajecta.InputError, match="row 3, the comma could mark"):
        numbers(column(0.5, ">1,234"))


def test_percentages_are_read_as_they_show():
    formats = {"B2": "0%", "B4": '0.0"%"', "B5": "0.0%"}
    assert numbers(column(0.45, "<5%", 0.7, 0.072, formats=formats)) == [45, 5, 0.7, 7.2]
    assert numbers(column(0.45, 62.3, formats={"B2": "0%"})) == [45, 62.3]
    assert numbers(column(0.45, 0.6, formats={"B2": "0%", "B3": "0%"})) == [0.45, 0.6]
    with pytest.raises(trajecta.InputError, match="row 3, a number without %"):
        numbers(b"id,x\n1,50%\n2,0.55\n")


def test_a_number_that_is_labelled_as_no_value_is_asked_about(tmp_path):
    table, labels = VISITS.assign(x=VISITS.x.mask(VISITS.index == 3, 0)), {"x": {0: "Not done"}}
    pyreadstat.write_sav(table, tmp_path / "file", variable_value_labels=labels)
    with pytest.raises(trajecta.InputError, match=r"missing value \(0\), in row 4"):
        trajecta.run(SIMPLE, tmp_path / "file")


def test_a_sheet_is_taken_only_if_no_other_could_be_meant(run):
    rows = [list(VISITS), *VISITS.to_numpy().tolist()]
    about = [["Exported", datetime.date(2024, 1, 31)], ["x", "A simulated marker"], ["t", "Month"]]
    data = workbook({"Old": rows + rows[1:], "About": about * 2, "Visits": rows}, hidden=["Old"])
    assert read_bytes(data).summary.read.sheet == "Visits"
    with pytest.raises(trajecta.InputError, match=r"Name the sheet to read: 'Old \(hidden\)'"):
        read_bytes(workbook({"About": about, "Old": rows}, hidden=["Old"]))
    two = workbook({"Visits": rows[:31], "Draft": rows})
    with pytest.raises(trajecta.InputError, match="'Visits', 'Draft'"):
        run(two)
    assert run(two, sheet="visits").cohort.patients == 6
    with pytest.raises(trajecta.InputError, match="Only a workbook"):
        read_file(io.BytesIO(b"id,x\n1,2\n"), "Visits")


def samples(folder):
    dated = VISITS.assign(t=pd.Timestamp("2020-01-13") + pd.to_timedelta(VISITS.t, "D"))
    for writer in ("write_sav", "write_dta", "write_xport"):
        getattr(pyreadstat, writer)(VISITS, folder / writer)
        yield (folder / writer).read_bytes()
    yield dated.to_parquet(compression=None)
    yield dated.to_csv(sep=";", decimal=",", date_format="%d.%m.%Y").encode()
    yield VISITS.assign(t="Week " + VISITS.t.astype(str)).to_csv(index=False).encode()
    yield workbook({"a": [list(VISITS), *VISITS.to_numpy().tolist()]})


def damaged(data, rng):
    """In a workbook the sheet is damaged, since the zip would notice anything else."""
    if data.startswith(b"PK"):
        with zipfile.ZipFile(buffer := io.BytesIO(), "w") as copy:
            for name in (whole := zipfile.ZipFile(io.BytesIO(data))).namelist():
                content = whole.read(name)
                copy.writestr(name, damaged(content, rng) if "sheet1" in name else content)
        return buffer.getvalue()
    changed = np.frombuffer(data, np.uint8).copy()
    places = rng.integers(len(data), size=rng.integers(1, 4))
    source = changed if rng.random() < 0.7 else np.arange(256, dtype=np.uint8)
    changed[places] = rng.choice(source, len(places))
    return changed[: None if rng.random() < 0.9 else rng.integers(len(data))].tobytes()


ODD_CELLS = [
    *("", "Week 2", "bl", "sc", "T1", "V04", "Day -1", "1e999", "-0", "12:30", "-1:00", "<5%"),
    *("2020-01", "1900-01-01", "31/02/2020", "0001-01-01", "2020-01-13T00:00+25", "١٢", "1,5"),
    *(-1, 999, 20200113, 2**53 + 1, 10**30, -(10**30), 1e300, 5e-324, np.inf, np.nan, None, True),
    *(b"\xff", [1], {"a": 1}, decimal.Decimal("1e25"), decimal.Decimal("NaN"), uuid.UUID(int=1)),
    *(datetime.date.max, datetime.time(8), datetime.timedelta(2), pd.Period("2020-01"), 1j),
]


@pytest.mark.long
def test_odd_cells_give_a_result_or_a_message(rounds=150):
    rng, outcomes = np.random.default_rng(0), set()
    spec = SIMPLE | {"methods": [{"k": 2, "starts": 1}], "covariates": ["c"], "missing": [-4, "?"]}
    spec["survival"] = {"time": "end", "status": "s", "event": 1}
    whole = VISITS.assign(c=NUMBER, end=30 + NUMBER, s=NUMBER % 2, unit="g")
    for _ in range(rounds):
        name, share = rng.choice(list(whole)), rng.choice([0.03, 0.5, 1])
        odd = [ODD_CELLS[at] for at in rng.integers(len(ODD_CELLS), size=rng.integers(1, 4))]
        cells = [odd[rng.integers(len(odd))] if rng.random() < share else c for c in whole[name]]
        try:
            trajecta.run(spec, whole.assign(**{name: pd.Series(cells, dtype=object)}))
            outcomes.add("read")
        except trajecta.InputError:
            outcomes.add("refused")
    assert outcomes == {"read", "refused"}


def test_a_damaged_file_gives_a_result_or_a_message(run, tmp_path, rounds=40):
    rng, outcomes = np.random.default_rng(0), set()
    for data in list(samples(tmp_path)):
        for _ in range(rounds):
            try:
                run(damaged(data, rng), methods=[{"k": 2, "starts": 1}]).model_dump_json()
                outcomes.add("read")
            except trajecta.InputError:
                outcomes.add("refused")
    assert outcomes == {"read", "refused"}
