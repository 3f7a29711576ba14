"""What the workbench asks the service: suggestions, previews, forms and comparisons."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

from tests.examples import SIMPLE, two_groups
from tests.harness import problem
from trajecta.advice.guesses import guess_columns, guess_control
from trajecta.io.reading import read_path
from trajecta.registry import ANALYSES, spec_class
from trajecta_api import forms


@pytest.mark.parametrize(
    ("file", "expected"),
    [
        ("pbcseq.csv", ["id", "day"]),
        ("paquid.csv", ["ID", "age"]),
        ("aids.csv", ["patient", "obstime"]),
        ("latrendData.csv", ["Id", "Time"]),
        ("icu_measurements.csv.gz", ["RecordID", "Time", "Parameter", "Value"]),
        ("icu_outcomes.csv", ["RecordID"]),
    ],
)
def test_the_columns_of_real_cohorts_are_guessed(reference, file, expected):
    assert list(guess_columns(read_path(reference / "cohorts" / file)).values()) == expected


def test_only_a_group_called_so_is_taken_for_the_controls():
    studies = [
        ["ASD", "TD"],
        ["1", "2"],
        ["Healthy Control", "AD"],
        ["poor control", "good control"],
        ["HC", "control"],
    ]
    assert list(map(guess_control, studies)) == [None, None, "Healthy Control", None, None]


def test_every_hint_names_a_field_and_every_field_is_in_its_form():
    known = set()
    for name in ANALYSES:
        schema = spec_class(name).model_json_schema()
        for part in (schema, *schema["$defs"].values()):
            known |= {
                key for field in part["properties"] for key in (field, f"{part['title']}.{field}")
            }
        shown = forms.by_analysis()["analyses"][name]["properties"]
        assert schema["properties"].keys() - shown.keys() <= set(forms.HIDDEN)
    assert {key for hints in forms.SECTIONS.values() for key in hints} <= known


def test_a_preview_leaves_out_whom_the_job_does_and_points_at_a_far_value(api):
    visits = two_groups().drop(index=[0, 1, 2, 50, 51, 52, 53])
    visits.loc[100, "x"] = 150
    spec = SIMPLE | {"dataset": api.upload(visits)}
    look, labels = api.post("/drafts/preview", json=spec).json(), api.labels(api.run(spec))
    assert look["left_out"][0]["names"] == labels.patient[labels.cluster.isna()].tolist() != []
    assert sum(len(each["x"]) for each in look["plots"][0]["traces"]) == len(visits)
    (far,) = look["suspicious"]
    assert (far["must_answer"], far["remedies"][0]["spec"]) == (False, {"missing": {"x": [150]}})


@pytest.mark.parametrize(
    "draft",
    [
        {"columns": 3},
        {"columns": {"patient": [], "time": "no"}},
        {"patient_table": {"dataset": "no"}},
    ],
)
def test_an_unfinished_draft_still_gets_suggestions_but_no_preview(api, draft):
    draft = draft | {"dataset": api.upload(two_groups())}
    assert api.post("/drafts/suggestions", json=draft).json()["guess"] == {
        "columns": {"patient": "id", "time": "t"}
    }
    problem(api.post("/drafts/preview", json=draft), 422)


def test_two_jobs_are_compared_among_the_patients_of_both(api):
    visits = two_groups()
    first = api.run(SIMPLE | {"dataset": api.upload(visits)})
    second = api.run(SIMPLE | {"dataset": api.upload(visits[25:]), "methods": [{"k": 3}]})
    found = api.get(f"{first}/agreement", params={"other": second[-32:]}).json()
    both = pd.merge(api.labels(first), api.labels(second), on="patient")
    assert found["adjusted_rand"] == pytest.approx(
        adjusted_rand_score(both.cluster_x, both.cluster_y)
    )
    assert (np.sum(found["counts"]), found["only_in_first"], found["columns"]) == (35, 5, [0, 1, 2])


def test_a_code_is_declared_for_its_own_variable_and_further_ones_are_still_asked_about(api):
    visits = (
        two_groups()
        .assign(y=np.arange(200) % 20 + 90.0, z=np.arange(200) % 9 + 20)
        .astype({"z": object})
    )
    visits.loc[[3, 4], "x"], visits.loc[5, "z"] = [99, -4], "<5"
    spec = SIMPLE | {"dataset": api.upload(visits), "biomarkers": ["x", "y", "z"], "missing": [-4]}
    (asked,) = api.post("/drafts/preview", json=spec).json()["suspicious"]
    assert asked["remedies"][0]["spec"]["missing"] == {
        "x": [-4, 99],
        "y": [-4],
        "z": [-4],
        "t": [-4],
    }
    (asked,) = api.post("/drafts/preview", json=spec | {"missing": {"x": [99]}}).json()[
        "suspicious"
    ]
    assert (asked["about"], asked["must_answer"]) == ("In 'x', '-4'", True)
