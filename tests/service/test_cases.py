"""Simulated exports from beside the reference data, over HTTP. Each has its right result."""

import json

import pytest

CLEAN = {
    "adlb_screening_and_baseline": [0, 3, 6],
    "adlb_week_labels": [0, 2, 4, 12],
    "mimic_unit_spellings": [0, 1, 2, 3],
    "nacc_codes_other_case": [1, 2, 3, 4],
    "redcap_date_on_other_row": [0, 90, 180, 270],
    "redcap_event_names": [0, 3, 6, 12],
    "ukb_placeholder_dates": [0, 365, 730, 1095],
    "ukb_rap_columns": [0, 1, 2, 3],
    "visit_labels_t1": [1, 2, 3, 4, 5, 6, 7],
    "wide_columns_dropped": [0, 1, 3, 6, 12],
}


@pytest.fixture
def case(api, reference):
    def spec_of(name):
        folder = reference.parent / "cases" / name
        spec = json.loads((folder / "spec.json").read_text())
        return spec | {"dataset": api.upload((folder / "input.csv").read_bytes())}

    return spec_of


def table(api, job, name):
    return api.get(f"{job}/tables/{name}", headers={"Accept": "application/json"}).json()


@pytest.mark.parametrize("name", CLEAN)
def test_the_timeline_and_the_clusters_are_right(api, case, name):
    job = api.run(case(name))
    assert list(api.get(f"{job}/result").json()["cohort"]["timeline"].values()) == [CLEAN[name]]
    assert api.labels(job).cluster.tolist() == [0, 1] * 10


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("death_time_empty_if_alive", "last_contact"),
        ("mimic_valueuom_mixed", "'g/L', 'g/dL'"),
        ("nacc_codes_undeclared", "(-4, 88, 95, 96, 97, 98), in rows 3, 16, 29, 39, 52, 65"),
    ],
)
def test_the_choice_is_asked_about(api, case, name, words):
    error = api.wait(api.submit(case(name)))["error"]
    assert (error["status"], words in error["detail"]) == (422, True)


def test_the_last_contact_gives_the_true_hazard_ratio(api, case):
    spec = case("death_time_empty_if_alive")
    spec["survival"]["last_contact"] = "months_to_last_contact"
    survival = api.get(f"{api.run(spec)}/result").json()["survival"]
    assert survival["cox"][0]["hazard_ratio"] == pytest.approx(5.45, abs=0.01)
    assert survival["log_rank_p_value"] == pytest.approx(0.018, abs=0.001)


def test_days_from_the_first_dose_keep_their_peak(api, case):
    courses = table(api, api.run(case("adlb_ady_screening")), "courses")
    assert [(row["cluster"], row["time"]) for row in courses if row["mean"] > 11] == [(1, 15)]


def test_screening_is_not_averaged_with_the_baseline(api, case):
    values = table(api, api.run(case("adlb_screening_and_baseline")), "values")
    assert max(row["value"] for row in values if row["time"] == 0) < 11


def test_two_readings_are_one_visit(api, case):
    cohort = api.get(f"{api.run(case('ukb_array_readings'))}/result").json()["cohort"]
    assert (cohort["timeline"], cohort["included"]) == ({"4080": [0, 1, 2, 3]}, 14)


def test_a_partial_date_is_named(api, case):
    result = api.get(f"{api.run(case('sdtm_partial_first_date'))}/result").json()
    assert "row 7, a date without its day" in result["warnings"][0]
