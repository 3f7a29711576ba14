"""The exports that studies really have: each is read rightly, or the choice is asked about."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import trajecta
from tests.examples import SIMPLE, two_groups
from trajecta.io.reading import read_bytes
from trajecta.schema import read_json

VISITS = two_groups(20, 4).assign(visit=lambda table: table.t // 6)
NUMBER = VISITS.id.str[1:].astype(int)
DATES = pd.Timestamp("2012-01-15") + pd.to_timedelta(30 * VISITS.t + NUMBER, "D")
WIDE = {"columns": {"patient": "id"}}
LONG = {"columns": {"patient": "id", "time": "t", "variable": "item", "value": "valuenum"}}


def run(table, others=None, **change):
    return trajecta.run(SIMPLE | {"methods": [{"k": 2}]} | change, table, others=others)


def refusal(table, others=None, **change):
    with pytest.raises(trajecta.InputError) as caught:
        run(table, others, **change)
    return f"{caught.value.field}: {caught.value}"


def wide(*names):
    table = VISITS.assign(id=NUMBER).pivot(index="id", columns="t", values="x")
    return table.set_axis(names, axis="columns").reset_index()


def labelled(*labels):
    return VISITS.assign(t=np.array(labels)[VISITS.visit])


def assert_as_clean(result, timeline):
    """Each of the simulated values stands at its own visit."""
    assert next(iter(result.cohort.timeline.values())) == pytest.approx(timeline)
    np.testing.assert_allclose(result.table("values").value, VISITS.x)
    assert result.labels().cluster.tolist() == [0, 1] * 10


VOCABULARY = [
    (["Baseline", "Week 2", "WEEK 4", "week12"], [0, 2, 4, 12], "weeks"),
    (["Day -7", "Day 1", "Day 8", "D15"], [-7, 1, 8, 15], "days"),
    (["bl", "m06", "y1", "Year 2"], [0, 6, 12, 24], "months"),
    (["baseline", "1month", "3 months", "1year"], [0, 1, 3, 12], "months"),
    (
        ["baseline_arm_1", "month_3_arm_1", "6_months_arm_1", "month_9_arm_2"],
        [0, 3, 6, 9],
        "months",
    ),
    (["BL", "3-month follow-up", "6 mths", "Month 7.5 visit"], [0, 3, 6, 7.5], "months"),
    (["Day 0", "Day 3", "1 wk", "Week 2"], [0, 3, 7, 14], "days"),
    (["0h", "12h", "24 hrs", "2 days"], [0, 12, 24, 48], "hours"),
    (["(Baseline)", "(Week 4)", "Visit 3 (Week 8)", "[Week 9]"], [0, 4, 8, 9], "weeks"),
    (["Day-0", "Day-7", "Day-14", "Day-21"], [0, 7, 14, 21], "days"),
    (["T1", "T2", "t3", "T4"], [1, 2, 3, 4], None),
    (["Visit 1", "visit_2_arm_1", "Visit3", "visit-4"], [1, 2, 3, 4], None),
    (["i0", "i1", "i2", "i3"], [0, 1, 2, 3], None),
]


@pytest.mark.parametrize(("labels", "timeline", "unit"), VOCABULARY)
def test_one_vocabulary_serves_cells_and_column_names(labels, timeline, unit):
    for result in (run(labelled(*labels)), run(wide(*(f"x_{each}" for each in labels)), **WIDE)):
        assert_as_clean(result, timeline)
        assert result.cohort.time_unit == unit
        assert any("are numbered" in each for each in result.warnings) == (unit is None)


@pytest.mark.parametrize(
    ("labels", "visit_times"),
    [
        (["BL", "V04", "V06", "V08"], {"V04": 12, "v06": 24, "V08": 36}),
        (["bl", "m12", "m24", "discharge"], {"Discharge": 36}),
        (["bl", "m12", "m24", "T3"], {"T3": 36}),
        (["D-7", "D12", "D24", "D36"], {"D-7": 0}),
        (["0h", "720m", "24h", "36h"], {"720m": 12}),
    ],
)
def test_a_visit_without_a_known_time_is_asked_about(labels, visit_times):
    for table, layout in ((labelled(*labels), {}), (wide(*(f"x_{n}" for n in labels)), WIDE)):
        assert "visit_times" in refusal(table, **layout)
        assert_as_clean(run(table, **layout, visit_times=visit_times), [0, 12, 24, 36])


def test_the_time_of_day_minus_7_is_not_that_of_day_7():
    labels = ["Day-7", "Day 0", "Day 7", "Day 14"]
    for table, layout in ((labelled(*labels), {}), (wide(*(f"x {n}" for n in labels)), WIDE)):
        table = table.rename(columns={"x Day 7": "x_D7"})
        assert_as_clean(run(table, **layout, visit_times={"day-7": -7}), [-7, 0, 7, 14])


def test_visit_numbers_get_their_times_all_or_none():
    table = VISITS.assign(t=VISITS.visit + 1)
    assert "'4' only a number" in refusal(table, visit_times={"1": 0, "2": 1, "3": 6})
    assert_as_clean(run(table, visit_times={"1": 0, "2": 1, "3": 6, "4": 12}), [0, 1, 6, 12])


def test_the_row_that_is_blamed_is_the_unreadable_one():
    for table in (labelled("Baseline", "Week 2", "EOT", "EOS"), VISITS.assign(t=DATES.astype(str))):
        table.loc[2, "t"] = "EOT"
        assert "no readable time in row 3." in refusal(table)


def test_labels_are_placed_in_the_unit_of_the_model():
    trained = run(labelled("Day 0", "Day 3", "Week 1", "Week 2"))
    new = labelled("Baseline", "Day 3", "Week 1", "Week 2").query("visit != 1")
    placed = trajecta.run({"analysis": "assign", "job": "j"}, new, others={"j": trained})
    assert (placed.cohort.time_unit, placed.cohort.values["x"].used) == ("days", 60)
    assert placed.labels().equals(trained.labels())


def test_screening_is_no_baseline_unless_that_is_missing():
    table = labelled("Baseline", "Month 1", "Month 2", "Month 3")
    screening = table.query("visit == 0").assign(t="Screening", x=12.0)
    assert_as_clean(run(pd.concat([screening, table])), [0, 1, 2, 3])
    assert_as_clean(run(wide("x_bl", "x_m1", "x_m2", "x_m3").assign(x_sc=12.0), **WIDE), range(4))
    result = run(pd.concat([screening, table[1:]]))
    assert result.table("values").value[0] == 12
    assert "19 are left out for the baseline's, and 1 stand in" in result.warnings[0]
    apart = run(pd.concat([screening, table]), visit_times={"screening": -1})
    assert apart.cohort.timeline["x"] == [-1, 0, 1, 2, 3]


@pytest.mark.parametrize("form", ["4080-{}.{}", "f.4080.{}.{}", "p4080_i{}_a{}"])
def test_readings_at_one_visit_are_averaged(form):
    table = wide(*(form.format(visit, 0) for visit in range(4)))
    for visit in range(4):
        table[form.format(visit, 1)] = table[form.format(visit, 0)] + 2
        table[form.format(visit, 0)] -= 2
    name = form.partition("{")[0].removesuffix("i").rstrip("-._")
    assert_as_clean(run(table, **WIDE, biomarkers=[name]), range(4))


def test_columns_that_may_be_visits_are_asked_about_and_others_are_not():
    assert "may be readings within" in refusal(wide("x_1_1", "x_1_2", "x_2_1", "x_2_2"), **WIDE)
    assert_as_clean(run(wide("x_0", "x_0.5", "x_1", "x_1.5"), **WIDE), [0, 0.5, 1, 1.5])
    assert_as_clean(run(wide("baseline_x", "x_1m", "x_2m", "x_3m"), **WIDE), range(4))
    assert "'xFinal' may be a visit" in refusal(wide("x0", "x1", "x2", "xFinal"), **WIDE)
    bare = wide("x", "x_1", "x_2", "x_3")
    assert "Column 'x' may be a visit" in refusal(bare, **WIDE)
    assert_as_clean(run(bare, **WIDE, visit_times={"x": 0}), range(4))
    table = wide("x_0", "x_1", "x_2", "x_3").assign(x_free_0=1, x_free_1=2, x_note="fine", x_max=3)
    assert "Column 'x_max' may be a visit" in refusal(table, **WIDE)
    assert_as_clean(run(table, **WIDE, visit_times={"x_max": None}), range(4))
    trained = run(table, **WIDE, covariates=["x_max"])
    placed = trajecta.run({"analysis": "assign", "job": "j"}, table, others={"j": trained})
    assert placed.labels().equals(trained.labels())


def test_a_covariate_or_status_is_the_column_of_that_very_name():
    table = wide("x_0", "x_1", "x_2", "x_3")
    table = table.assign(age=50 + table.id, age2=(50 + table.id) ** 2, end=10 + table.id)
    table = table.assign(status=table.id % 2, status2=1)
    survival = {"time": "end", "status": "status", "event": 1}
    result = run(table, **WIDE, covariates=["age"], survival=survival)
    assert result.table("covariates")["mean"].tolist() == [59, 60]
    assert result.survival.events == [0, 10]
    assert "'age' is read from 'age', and not from 'age2'." in result.warnings
    assert "Did you mean 'age2'" in refusal(table.drop(columns="age"), **WIDE, covariates=["age"])


def test_one_divisor_serves_all_the_visits_of_its_row():
    table = wide("x_0", "x_6", "x_12", "x_18")
    table = table.assign(ICV=1.0 + table.id)
    result = run(table, **WIDE, divide_by={"x": "ICV"})
    np.testing.assert_allclose(result.table("values").value, VISITS.x / (1 + NUMBER))


def measured(**units):
    return VISITS.rename(columns={"x": "valuenum"}).assign(item="x", **units)


def test_spellings_of_one_unit_are_one_unit():
    for spellings in (["mm Hg", "mmHg", "MM HG", "mm[Hg]"], ["µg/L", "ug/l", "mcg/L", "μg / L"]):
        table = measured(valueuom=np.array(spellings)[NUMBER % 4])
        assert_as_clean(run(table, **LONG), [0, 6, 12, 18])


@pytest.mark.parametrize(
    ("name", "usual", "other"),
    [
        ("valueuom", "g/dL", "g/L"),
        ("unit_concept_id", 8713, 0),
        ("Lab Unit", "g/dL", None),
        ("unit_source_value", "g/dL", "g/L"),
    ],
)
def test_mixed_units_are_refused(name, usual, other):
    table = measured(**{name: np.where(NUMBER < 14, usual, other)})
    table["valuenum"] *= np.where(NUMBER < 14, 1, 10)
    assert f"several units in column {name!r}" in refusal(table, **LONG)


def test_the_units_are_those_of_the_column_that_is_read():
    mixed = np.where(NUMBER < 14, "g/dL", "g/L")
    table = measured(LBORRESU=mixed, LBSTRESU="g/L").rename(columns={"valuenum": "LBSTRESN"})
    table["LBORRES"] = table.LBSTRESN
    assert_as_clean(run(table, columns=LONG["columns"] | {"value": "LBSTRESN"}), [0, 6, 12, 18])
    assert "'LBORRESU'" in refusal(table, columns=LONG["columns"] | {"value": "LBORRES"})
    for name in ("x_unit", "xUnit", "xunits", "x (unit)"):
        assert f"column {name!r}" in refusal(VISITS.assign(**{name: mixed}))
    for form in ("x_{}_unit", "x_unit_{}"):
        units = {form.format(visit): "g/L" if visit else "g/dL" for visit in range(4)}
        table = wide("x_0", "x_1", "x_2", "x_3").assign(**units)
        assert "over its visits: 'g/L', 'g/dL'" in refusal(table, **WIDE)
    assert run(VISITS.assign(unit=np.where(NUMBER < 14, "ICU", "ward"))).warnings == []


def test_one_new_patient_is_held_to_the_unit_and_the_range_of_the_model():
    trained, spec = run(VISITS.assign(x_unit="mg/dL")), {"analysis": "assign", "job": "j"}
    for change, message in (({"x_unit": "mg/L"}, "in 'mg/dL'"), ({"x": [10, 999, 10, 10]}, "999")):
        with pytest.raises(trajecta.InputError, match=message):
            trajecta.run(spec, VISITS[:4].assign(**change), others={"j": trained})


def test_times_of_day_that_pass_midnight_are_refused():
    assert "pass midnight" in refusal(labelled("22:00", "23:00", "00:00", "01:00"))
    assert_as_clean(run(labelled("00:00", "01:00", "22:00", "23:00")), [0, 1, 22, 23])


def test_values_without_a_unit_that_look_like_the_rest_are_counted():
    result = run(measured(unit_concept_id=np.where(NUMBER < 18, 8713, 0)), **LONG)
    assert "no unit for 8 values of x" in result.warnings[0]


def test_a_result_takes_the_date_of_its_redcap_event():
    events = VISITS.assign(redcap_event_name="v" + VISITS.visit.astype(str))
    table = pd.concat([events.assign(t=DATES, x=np.nan), events.assign(t=pd.NaT)])
    assert_as_clean(run(table), [0, 180, 360, 540])
    assert "None of the rows with a value of 'x' has a time" in refusal(table.iloc[:, :3])


def test_missing_codes_match_in_any_case_and_are_never_ignored():
    table = VISITS.assign(
        x=VISITS.x.mask(VISITS.index == 5, 11.5), arm=np.where(NUMBER, "a", "Unk")
    )
    result = run(table, missing={"X": [11.5], "ARM": ["UNK"]}, covariates=["arm"])
    assert (result.cohort.values["x"].read, result.table("covariates").missing.sum()) == (79, 1)
    assert "'xx' is no column" in refusal(table, missing={"xx": [11.5]})
    long = measured().assign(valuenum=table.x)
    assert run(long, **LONG, missing={"valuenum": [11.5]}).cohort.values["x"].read == 79


@pytest.mark.parametrize("code", [-1, -4, -9.9, 88, 99, 999, 9999, 9999.99, -999])
def test_undeclared_codes_are_asked_about(code):
    table = VISITS.assign(x=VISITS.x.mask(VISITS.index.isin([5, 9]), code))
    assert f"missing value ({code}), in rows 6, 10." in refusal(table)
    assert run(table, missing=[code]).cohort.values["x"].read == 78
    believed = run(table, missing={"x": []})
    assert believed.cohort.values["x"].read == 80
    assert any("taken as true" in each for each in believed.warnings)
    assert f"({code})" in refusal(VISITS.assign(school=table.x.shift(-1)), covariates=["school"])


@given(st.integers(0, 999), st.sampled_from([(0, 3), (95, 3), (80, 12), (900, 60)]))
def test_true_values_that_happen_to_be_codes_pass(seed, shape):
    x = np.random.default_rng(seed).normal(*shape, len(VISITS)).round()
    assert run(VISITS.assign(x=x)).cohort.values["x"].read == 80


@pytest.mark.parametrize(
    "placeholder", ["1900-01-01", "1960-01-01", "1902-02-02", "2037-07-07", "9999-12-31"]
)
@pytest.mark.parametrize("dash", ["-", ""])
def test_a_placeholder_date_is_no_visit(placeholder, dash):
    table = VISITS.assign(t=DATES.astype(str))
    table = pd.concat([table, table[:2].assign(t=placeholder)])
    result = run(table.assign(t=table.t.str.replace("-", dash)))
    assert_as_clean(result, [0, 180, 360, 540])
    assert "rows 81, 82, a placeholder" in result.warnings[0]


def test_a_date_without_its_day_is_named_unless_all_are_so():
    table = VISITS.assign(t=DATES.astype(str))
    table.loc[0, "t"] = "2012-01"
    result = run(table)
    assert_as_clean(result, [0, 180, 360, 540])
    assert "row 1, a date without its day" in result.warnings[0]
    months = pd.Timestamp("2012-09-01") + VISITS.visit.map(lambda n: pd.DateOffset(months=2 * n))
    for form in ("%m/%Y", "%Y%m"):
        result = run(VISITS.assign(t=pd.to_datetime(months).dt.strftime(form)))
        assert (result.cohort.timeline["x"], result.warnings) == ([0, 61, 122, 181], [])


def test_the_living_need_a_time_and_a_status():
    died = NUMBER % 4 > 0
    whole = VISITS.assign(end=20 + NUMBER, s=np.where(died, "Dead", "Alive"))
    survival = {"time": "end", "status": "s", "event": "dead"}
    expected = run(whole, survival=survival).survival
    table = whole.assign(end=whole.end.where(died), seen=whole.end.mask(died, 18))
    assert "survival.last_contact: 5 of the 5 patients" in refusal(table, survival=survival)
    survival["last_contact"] = "seen"
    assert run(table, survival=survival).survival == expected
    undated = run(table.assign(end=table.end.mask(NUMBER == 1)), survival=survival)
    assert "The last contact is the date of 1 event without a time." in undated.warnings
    table["s"] = table.s.where(died)
    assert "5 patients have no status" in refusal(table, survival=survival)
    assert run(table, survival=survival | {"censored": ""}).survival == expected
    assert "There are: " in refusal(
        whole, survival=survival | {"last_contact": None, "censored": 0}
    )


@pytest.mark.parametrize("name", ["SD", "Min", "Max", "Sum", "Count"])
def test_a_last_patient_is_not_taken_for_totals(name):
    table = wide("x_0", "x_1", "x_2", "x_3").astype({"id": str}).replace({"id": {"19": name}})
    statistic = table.iloc[:, 1:].agg(name.lower().replace("sd", "std")).round(2)
    totals = ",".join([name.lower(), *statistic.astype(str)]).encode()
    for rows in (table, VISITS.replace({"id": {"p19": name}})):
        assert read_bytes(rows.to_csv(index=False).encode()).summary.rows == len(rows)
    summary = read_bytes(table.to_csv(index=False).encode() + totals).summary
    assert (summary.rows, summary.read.footer_rows) == (20, [22])


def test_ids_join_in_spite_of_zeros_only_where_that_is_certain():
    table = VISITS.assign(id=NUMBER.map("{:02}".format))
    second = pd.DataFrame({"id": range(20), "age": 50 + np.arange(20)})
    spec = {"patient_table": {"dataset": "b"}, "covariates": ["age"]}
    result = run(table, {"b": second}, **spec)
    assert result.table("covariates")["mean"].tolist() == [59, 60]
    assert "10 ids of the patient table are matched" in result.warnings[0]
    assert "no row for 2 of 20 patients" in run(table, {"b": second[2:]}, **spec).warnings[1]
    twins = table.replace({"id": {"08": "007"}})
    assert "could be more than one" in refusal(twins, {"b": second}, **spec)
    assert "taken as different patients: '07', '007'" in run(twins).warnings[0]


def test_a_repeated_key_drops_no_series():
    with pytest.raises(trajecta.InputError, match="'a' stands twice"):
        read_json(b'{"series": {"a": [1], "b": [2], "a": [3]}}')
    with pytest.raises(trajecta.InputError, match="there twice"):
        trajecta.run({"series": {1: [1], "1": [2], 2: [3]}})
