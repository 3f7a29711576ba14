"""What a report says. How it looks and behaves is in the browser tests."""

import io
import json
import re
import subprocess
import sys
import zipfile
from html import escape
from types import SimpleNamespace
from xml.etree import ElementTree

import docx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import trajecta
from tests.examples import SIMPLE, SMALL, two_groups, walks
from tests.harness import TRAJECTA
from tests.reports import Page
from trajecta.analyses.trajectories.alignment import alignments
from trajecta.report import scans
from trajecta.report.figures import colour, log_ticks
from trajecta.report.words import number
from trajecta.simulate.classes import simulate_classes
from trajecta.simulate.examples import EXAMPLES
from trajecta.simulate.fluctuations import NETWORKS, simulate_fluctuations
from trajecta.simulate.states import as_zip, simulate_states

STUDY = EXAMPLES["latent_classes"].spec | {"methods": [{"k": [2, 3, 4]}], "name": "Cohort $1$ <b>"}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    visits = simulate_classes(300)
    visits.to_csv(file := tmp_path_factory.mktemp("study") / "my visits.csv", index=False)
    result = trajecta.run(STUDY | {"titles": {"marker": "Marker (U/L)"}}, file)
    return visits, result, Page(result.report())


def titles(html):
    return Page(html).titles


def test_it_opens_with_the_finding_and_ends_with_the_methods():
    result = trajecta.run(
        SIMPLE | {"evidence": True, "transform": {"x": "log"}, "seed": 7}, two_groups()
    )
    html = result.report()
    for words in (
        "40 of 40 patients into 2 groups",
        "x goes from 11 at time 0 to 15",
        "x were log-transformed",
        "seed 7",
    ):
        assert words in html
    assert escape(result.evidence.sentence) in html
    course = json.loads(re.search('application/json">(.*?)</script>', html)[1])["data"][-1]
    assert course["y"] == pytest.approx(
        result.table("courses").query("cluster == 1")["mean"].tolist(), rel=1e-4
    )
    assigned = trajecta.run({"analysis": "assign", "job": "j"}, two_groups(6), others={"j": result})
    assert "3 in cluster 0 and 3 in cluster 1" in assigned.report()


@pytest.mark.parametrize(
    ("method", "title"),
    [
        ({"algorithm": "hierarchical"}, "The top of the dendrogram"),
        ({"algorithm": "som", "representation": "visits"}, "Self-organising map"),
        ({"algorithm": "dbscan", "eps": 1e-9}, "Flow of patients"),
        ({"algorithm": "hierarchical", "threshold": 0}, "All models"),
    ],
)
def test_figures_follow_the_method(method, title):
    assert title in titles(
        trajecta.run({"series": walks(50, 6), "methods": [method], "evidence": False}).report()
    )


def test_it_says_where_it_came_from_and_what_its_axes_are(study):
    _, result, page = study
    assert page.about == f"Job: Cohort $1$ <b> · Data: my visits.csv · Model: {result.selected}"
    axes = page["Course of Marker (U/L)"].plot["layout"]
    assert axes["xaxis"]["title"]["text"] == "Time as in “year” (years)"
    assert axes["yaxis"]["title"]["text"] == "Marker (U/L), log scale"
    with pytest.raises(trajecta.InputError, match="Did you mean 'x'"):
        trajecta.run(SIMPLE | {"titles": {"xx": "X"}}, two_groups())
    dated = two_groups().assign(t=lambda v: pd.Timestamp("2020-01-06") + pd.to_timedelta(v.t, "D"))
    with pytest.raises(trajecta.InputError, match="counts time in days"):
        trajecta.run(SIMPLE | {"time_unit": "years"}, dated)


def test_table_one_is_that_of_the_patients(study):
    visits, _, _ = study
    result = trajecta.run(STUDY | {"methods": [{"k": 2}], "survival": None}, visits)
    header, *rows = Page(result.report())["Patients by cluster"].rows
    first = visits.groupby("id").first().assign(cluster=result.labels().cluster).dropna()
    a, b = (part for _, part in first.groupby("cluster"))
    assert header[1:3] == [f"All (n = {len(first)})", f"Cluster 0 (n = {len(a)})"]
    marker, age, _, men = rows
    quartiles = "{1} [{0}, {2}]".format(*map(number, a.marker.quantile([0.25, 0.5, 0.75])))
    assert (marker[0], marker[2]) == ("First marker, median [quartiles]", quartiles)
    difference = (b.age.mean() - a.age.mean()) / np.sqrt((a.age.var() + b.age.var()) / 2)
    assert age[3:5] == [f"{b.age.mean():.3g} ({b.age.std():.3g})", f"{difference:.2f}"]
    assert men[1] == f"{(first.sex == 'm').sum()} ({(first.sex == 'm').mean():.0%})"


def test_the_flows_add_up_from_the_file(study):
    visits, result, page = study
    values = {name: int(count.replace(",", "")) for name, count in page["Flow of visits"].rows[1:]}
    assert (
        values.pop("In the data")
        == len(visits)
        == sum(n for name, n in values.items() if name[:4] in ("Left", "Used"))
    )
    assert values["Used"] == len(result.table("values"))
    patients = {step: int(left) for step, _, left in page["Flow of patients"].rows[1:]}
    assert patients["At risk at the landmark"] == result.table("landmark").excluded.isna().sum()


def test_survival_curves_mark_the_censored_and_count_those_at_risk(study):
    _, result, page = study
    plot = page["Kaplan-Meier curves from the landmark"].plot
    own = result.table("landmark").query("cluster == 0")
    ticks, counts = (
        next(t for t in plot["data"] if t.get("mode") == mode) for mode in ("markers", "text")
    )
    assert ticks["x"] == pytest.approx(sorted(set(own.query("status == 'censored'").time)))
    assert counts["text"] == [str((own.time >= time).sum()) for time in counts["x"]]
    assert plot["layout"]["xaxis"]["ticktext"] == ["4", "6", "8", "10"]


def test_another_model_has_the_verdict_and_survival_of_a_job_with_it_alone(study):
    visits, result, page = study
    other, alone = result.about("m3"), trajecta.run(STUDY | {"methods": [{"k": 4}]}, visits)
    assert result.selected != "m3" == other.evidence.model
    assert other.evidence.distinct_groups == alone.evidence.distinct_groups
    assert other.survival.cox == alone.survival.cox
    assert result.table("landmark", "m3").equals(alone.table("landmark"))
    assert result.about("m3") is other
    assert Page(result.report()).texts == page.texts
    with pytest.raises(trajecta.InputError, match="no such model"):
        result.report("m99999")


def test_the_models_are_compared_by_their_courses_and_their_patients(study):
    _, result, page = study
    assert sum(title.startswith("Mean courses of") for title in page.titles) == 3
    moved = pd.crosstab(result.labels("m1").cluster, result.labels("m2").cluster).loc[0]
    said = page["The same in numbers"].rows[1][-1]
    assert re.findall(r"(\d+) to cluster (\d)", said) == [
        (str(n), str(at)) for at, n in moved.items() if n
    ]


def test_the_drawn_path_is_the_one_whose_cost_was_clustered(study):
    _, result, _ = study
    found, radius = alignments(result), result.model().parameters["radius"]
    assert len(found) == result.model().k
    for cluster, medoid, patient, path in found:
        cost = np.linalg.norm(medoid[path[:, 0]] - patient[path[:, 1]])
        assert cost == pytest.approx(trajecta.dtw_distances([medoid, patient], radius)[0])
        assert medoid.tolist() == result.saved_model().references[cluster]


def test_the_word_file_and_the_svgs_have_what_the_page_has(study):
    _, result, page = study
    document, figures = docx.Document(io.BytesIO(result.docx())), result.figures()
    tables = [[[cell.text for cell in row.cells] for row in each.rows] for each in document.tables]
    assert tables[:-1] == [block.rows for block in page.blocks if block.rows]
    assert set(page.finding + page.methods) <= {each.text for each in document.paragraphs}
    plots = [block for block in page.blocks if block.plot]
    assert len(document.inline_shapes) == len(plots)
    assert list(figures) == [f"{block.plot['file']}.svg" for block in plots]
    assert "Marker (U/L), log scale" in "".join(
        ElementTree.fromstring(figures["01-course-of-marker-u-l.svg"]).itertext()
    )


def test_users_text_stays_text_in_word_and_svg():
    title = "$\\frac{$ <&> \x07 漢"
    result = trajecta.run(SIMPLE | {"titles": {"x": title}, "methods": [{"k": 2}]}, two_groups())
    shown = title.replace("\x07", "")
    assert shown in docx.Document(io.BytesIO(result.docx())).paragraphs[0].text
    assert shown in "".join(
        ElementTree.fromstring(next(iter(result.figures().values()))).itertext()
    )


@given(st.floats(1e-9, 1e9), st.floats(1.001, 1e9))
def test_a_log_axis_has_a_few_labels_that_differ(low, ratio):
    ticks = log_ticks(low, low * ratio)
    assert 1 <= len(ticks) <= 9
    assert np.diff(np.log(ticks)).min(initial=np.inf) > np.log(ratio) / 13


def test_no_two_clusters_share_a_colour():
    assert len(set(map(colour, range(-1, 100)))) == 101


def test_an_auc_below_chance_tells_nobody_apart():
    row = SimpleNamespace(
        auc=0.22,
        auc_interval=(0.1, 0.4),
        auc_within_sites=0.8,
        auc_within_sites_interval=(0.6, 0.9),
    )
    is_clear, said = scans.area_under_curve(row)
    assert (is_clear, "worse than guessing" in said) == (False, True)


def test_every_group_has_its_matrices_with_the_regions_by_network(tmp_path):
    people, courses = simulate_states(30, samples=60, components=6)
    people["group"] = np.resize(["control", "a", "b", "c", "d"], 30)
    (file := tmp_path / "scans.zip").write_bytes(as_zip(people, courses))
    with zipfile.ZipFile(file, "a") as archive:
        archive.writestr(
            "regions.csv", "Column;Name;Network\n5;F;x\n0;A;x\n1.0;B;y\n2;C;X\n3;D;\n4;E;y\n"
        )
    spec = {
        "analysis": "connectivity_states",
        "control": "control",
        "methods": [{"k": 2}],
        "classify": None,
    }
    result = trajecta.run(spec, file)
    page = Page(result.report())
    plots = [block.plot for block in page.blocks if block.title.startswith("State 0")]
    assert [name for plot in plots for name in plot["layout"]["xaxis"]["ticktext"]] == [
        "a",
        "b",
        "c",
        "control",
        "d",
    ]
    assert plots[0]["layout"]["yaxis"]["ticktext"] == [
        "A (x)",
        "C (x)",
        "F (x)",
        "B (y)",
        "E (y)",
        "D (other)",
    ]
    edge = result.table("matrices").query(
        "group == 'a' and state == 0 and region_a == '2' and region_b == '5'"
    )
    assert plots[0]["data"][0]["z"][1][2] == pytest.approx(edge.value.item(), abs=1e-3)


@pytest.mark.parametrize("analysis", ["connectivity_states", "connectivity_fluctuations"])
def test_each_roc_curve_has_the_area_that_is_reported(analysis, tmp_path):
    (file := tmp_path / "scans.zip").write_bytes(as_zip(*simulate_fluctuations(9, 60)))
    own = (
        {"classify": {"folds": 3}}
        if "states" in analysis
        else {"networks": NETWORKS, "windows": [10], "trials": 0}
    )
    result = trajecta.run({"analysis": analysis, "control": "control"} | own, file)
    plots = [block.plot for block in Page(result.report()).blocks if block.title.startswith("ROC")]
    areas = [np.trapezoid(trace["y"], trace["x"]) for plot in plots for trace in plot["data"][1:]]
    rows = result.classification if "states" in analysis else result.contrasts
    assert areas == pytest.approx([row.auc for row in rows], abs=1e-4)
    assert len(result.docx()) > 50_000


@pytest.mark.slow
def test_the_command_writes_only_for_its_owner_also_over_older_files(tmp_path):
    (tmp_path / "spec.json").write_text(json.dumps(SMALL))
    (out := tmp_path / "out").mkdir(0o755)
    (out / "labels.csv").touch(0o644)
    command = [*TRAJECTA, "run", "--spec", "spec.json", "--out", "out"]
    subprocess.run(command, cwd=tmp_path, umask=0o022, check=True, capture_output=True)
    assert {path.stat().st_mode & 0o777 for path in out.iterdir()} == {0o600}


@pytest.mark.slow
def test_the_command_takes_flags_and_gives_mistakes_one_line(tmp_path):
    two_groups().to_csv(tmp_path / "visits.csv", index=False)

    def run(*flags):
        command = [*TRAJECTA, "run", "visits.csv", "--patient", "id", "--time", "t", *flags]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    assert "20 20" in run("--biomarkers", "x", "--log", "x", "--k", "2-3", "--no-evidence").stdout
    assert "Course of x" in titles((tmp_path / "trajecta-results/report.html").read_text("utf-8"))
    assert run("--biomarkers", "x", "--k", "2-3", "--model", "m2", "--word").returncode == 0
    written = {path.name for path in (tmp_path / "trajecta-results").iterdir()}
    assert {"report-m2.html", "report-m2.docx", "figures-m2.zip"} <= written
    assert run("--biomarkers", "xx").stderr == "Error: There is no column 'xx'. Did you mean 'x'?\n"


def test_help_loads_no_numeric_stack():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", *TRAJECTA[1:], "--help"],
        capture_output=True,
        text=True,
    )
    assert ("serve" in done.stdout, "numpy" in done.stderr) == (True, False)
