"""The workbench in Chromium and Firefox."""

import numpy as np
import pandas as pd
import pytest
from selenium import webdriver
from selenium.webdriver.common.keys import Keys

from tests.browsers import User, start_browser
from tests.examples import LONG, two_groups
from tests.harness import Embedded
from tests.production import Production, tls_proxy
from tests.scans import scans_zip, zip_of
from trajecta.simulate.states import simulate_states

pytestmark = pytest.mark.servers

SCRIPT = "<script>alert(1)</script>"
VISITS = two_groups()


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with Embedded(tmp_path_factory.mktemp("site")) as service:
        yield service


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def browser(request, tmp_path_factory):
    downloads = tmp_path_factory.mktemp("downloads")
    with start_browser(request.param, downloads) as started:
        started.set_window_size(1280, 900)
        yield started, downloads


@pytest.fixture
def user(browser, site):
    """In Chromium they use the mouse, and in Firefox the keyboard alone."""
    for kind in ("jobs", "datasets"):
        for each in site.api.get(f"/{kind}").json()["items"]:
            site.api.delete(f"/{kind}/{each['id']}")
    user = User(browser[0], site.api.base_url, browser[1])
    user.has_mouse = browser[0].name != "firefox"
    yield user
    assert not user.run("return window.faults")


@pytest.fixture
def saved(tmp_path):
    def save(content, name="visits.csv"):
        is_table = isinstance(content, pd.DataFrame)
        (tmp_path / name).write_bytes(content.to_csv(index=False).encode() if is_table else content)
        return tmp_path / name

    return save


def items(site, kind):
    return site.api.get(f"/{kind}").json()["items"]


def run_quickly(user, path):
    user.begin(path)
    user.press("x", within="biomarkers")
    return user.finish()


def test_deleting_a_job_offers_to_erase_its_data_and_uploads_can_be_found_and_erased(
    user, site, saved
):
    run_quickly(user, saved(VISITS))
    user.press("Delete")
    user.sees("Also erase the patients’ data in visits.csv", "dialog")
    user.press("Delete")
    user.sees("No job has been run")
    assert items(site, "datasets") == []

    user.begin(saved(VISITS, "other.csv"))
    run_quickly(user, saved(VISITS, "100%_kept.csv"))
    user.press("Data")
    user.type("Search by name", "%_K")
    user.wait(lambda: "other.csv" not in user.text())
    user.press(
        "100%_kept.csv",
        "Erase",
        "Also erase its 1 job, whose results hold patients’ values too",
        "Erase",
    )
    user.sees("Data", "h1")
    assert ([each["name"] for each in items(site, "datasets")], items(site, "jobs")) == (
        ["other.csv"],
        [],
    )


def test_a_corrected_file_of_the_same_name_is_the_one_that_runs(user, site, saved):
    user.begin(saved(VISITS))
    user.press("x", within="biomarkers")
    for patients in (30, 20):
        user.upload(saved(two_groups(patients)), "Choose another file")
        user.sees(f"{patients} of {patients} patients")
    assert len(site.api.labels(user.finish())) == 20


def test_of_two_files_chosen_at_once_the_second_stays_and_the_first_is_not_kept(user, site, saved):
    large, small = saved(two_groups(150_000), "large.csv"), saved(VISITS, "small.csv")
    user.open()
    user.upload(large)
    user.upload(small)
    user.sees("small.csv", "h1")
    site.api.upload(large.read_bytes())  # by when the first has been read, if it arrived
    user.wait(lambda: [each["name"] for each in items(site, "datasets")] == ["upload", "small.csv"])
    assert user.text("h1") == "small.csv"


def test_a_date_is_the_time_before_an_age_and_its_order_is_asked(user, saved):
    dated = VISITS.assign(
        age=60 + VISITS.t / 12, seen=[f"0{n + 1}/0{n + 2}/2020" for n in VISITS.index % 5]
    )
    user.begin(saved(dated.drop(columns="t")))
    assert user.chosen("Time") == "seen"
    user.press("x", within="biomarkers")
    user.sees("Set “Order of dates” to “Day first” or “Month first”", "#field-date_order-field")
    user.choose("Order of dates", "Day first")
    user.sees("40 of 40 patients")
    assert "could be" not in user.text()


@pytest.mark.parametrize("groups", [("ASD", "TD"), (1, 2)])
def test_the_controls_are_asked_for(user, site, saved, groups):
    people, scans = simulate_states(12, 40, 5)
    user.begin(saved(scans_zip(people.assign(group=groups * 6), scans), "scans.zip"))
    user.press("Run")
    user.wait(lambda: user.browser.switch_to.active_element == user.control("Control group"))
    user.sees("Name the controls", "#field-control-field")
    assert items(site, "jobs") == []


def test_text_and_codes_in_a_biomarker_are_shown_and_can_be_treated_as_missing(user, site, saved):
    visits = VISITS.assign(y=VISITS.x + 10).rename(columns={"x": SCRIPT}).astype({SCRIPT: object})
    visits.loc[15, SCRIPT], visits.loc[30, "y"] = "haemolysed", -999
    user.begin(saved(visits))
    user.press(SCRIPT, "y", within="biomarkers")
    user.sees("'haemolysed' is not a number (row 17)", "#look")
    user.sees("'-999' looks like a code for a missing value (row 32)", "#look")
    user.press("Run")
    user.sees("Some values need your decision")
    user.press("Treat as missing")
    user.wait(lambda: "haemolysed" not in user.text("#look"))
    user.press("Treat as missing")
    job = site.api.get(user.finish()).json()
    assert job["spec"]["missing"] == {SCRIPT: ["haemolysed"], "y": [-999]}
    assert SCRIPT in user.text("h1")


@pytest.mark.long
def test_a_code_that_is_kept_as_true_is_asked_about_once(user, site, saved):
    user.begin(saved(VISITS.assign(x=VISITS.x.mask(VISITS.index == 7, -9))))
    user.press("x", within="biomarkers")
    user.press("Keep as true")
    assert site.api.get(user.finish()).json()["spec"]["missing"] == {"x": []}


@pytest.mark.long
def test_one_networks_name_may_begin_with_anothers(user, saved):
    user.begin(saved(scans_zip(*simulate_states(12, 80, 5)), "scans.zip"))
    user.control("Connectivity fluctuations").click()
    user.choose("Networks", "Separately for each")
    for name, region in (("DMN", "1"), ("DMN2", "3")):
        user.press("Add one")
        user.run("[...document.querySelectorAll('[placeholder=Name]')].at(-1).focus()")
        user.keys(name, Keys.TAB)
        user.press(region, within=f"networks.{name}.regions")
    user.press("The same for a program")
    user.sees('{"DMN":{"regions":["1"]},"DMN2":{"regions":["3"]}}')


def test_run_pressed_twice_gives_one_job_that_is_not_cancelled(user, site, saved):
    user.begin(saved(VISITS))
    user.press("x", within="biomarkers")
    user.settle()
    run, actions = user.reach("Run"), webdriver.ActionChains(user.browser)
    (
        actions.double_click(run)
        if user.has_mouse
        else actions.send_keys(Keys.ENTER * 2).pause(0.3).send_keys(Keys.ENTER)
    ).perform()
    user.sees("Downloads")
    assert [job["status"] for job in items(site, "jobs")] == ["succeeded"]


def test_a_message_stands_by_its_field_until_the_cause_is_mended(user, site, saved):
    user.begin(saved(VISITS.assign(x=VISITS.x - 11)))
    user.press("x", within="biomarkers")
    user.press("Methods and number of groups")
    user.type("Number of groups (k)", "two")
    user.sees("Write numbers", "[id='field-methods.0.k-field']")
    user.press("Run")
    user.type("Number of groups (k)", "2-4")
    user.choose("Transforms: x", "Log")
    user.sees("has no logarithm", "#field-transform-field")
    user.choose("Transforms: x", "None")
    user.sees("40 of 40 patients")
    assert "logarithm" not in user.text() and items(site, "jobs") == []
    user.browser.refresh()
    user.sees("40 of 40 patients")
    assert site.api.get(user.finish()).json()["spec"]["methods"][0]["k"] == [2, 3, 4]


@pytest.mark.long
def test_a_job_is_cancelled_only_once_that_is_confirmed(user, site):
    user.open(f"#{site.api.submit(LONG)}")
    user.press("Cancel", "Go back", "Cancel", "Cancel the job")
    user.sees("This job was cancelled")


@pytest.mark.long
def test_a_workbooks_sheet_is_chosen_from_a_list(user, tmp_path):
    with pd.ExcelWriter(path := tmp_path / "study.xlsx") as book:
        VISITS.to_excel(book, sheet_name="Pilot", index=False)
        VISITS[:100].pivot(index="id", columns="t", values="x").add_prefix("x_").to_excel(
            book, sheet_name="Main"
        )
    user.open()
    user.upload(path)
    user.press("Main")
    user.press("x", within="biomarkers")
    user.sees("20 of 20 patients")


@pytest.mark.long
def test_an_example_fills_the_form_and_a_new_option_needs_no_change_to_the_page(user, site):
    user.open()
    user.press("Latent classes")
    user.sees("500 of 500 patients")
    assert user.chosen("Transforms: marker") == "Log"
    user.press("Further options")
    user.type("Bootstrap", "7")  # which the forms' hints do not list
    user.press("The same for a program")
    user.sees('"bootstrap":7')


@pytest.mark.long
def test_pbcseq_from_file_to_report_and_on_to_a_change_a_comparison_and_new_patients(
    user, site, reference
):
    user.begin(path := reference / "cohorts/pbcseq.csv")
    assert (user.chosen("Patient"), user.chosen("Time")) == ("id", "day")
    user.press("bili", "albumin", within="biomarkers")
    user.choose("Transforms: bili", "Log")
    user.type("Name of the job", "Liver / first")
    user.press("Covariates and survival", "Survival")
    user.press("sex", within="covariates")
    user.choose("Time of the event or of censoring", "futime")
    user.choose("Status", "status")
    user.press("2", within="survival.event")
    user.sees("Left out: 53 people with fewer than 3 values", "#look")
    first = user.finish()
    assert site.api.get(first).json()["spec"]["biomarkers"] == ["bili", "albumin"]
    labels = user.download("labels")
    assert (labels.name, len(pd.read_csv(labels))) == (f"liver-first-{first[6:10]}-labels.csv", 312)
    user.press("Open the report")
    assert "hazard ratio" in user.read_report()
    user.browser.refresh()
    assert "hazard ratio" in user.read_report()

    user.press("Back to the job", "Run again with a change", "Methods and number of groups")
    user.type("Name of the job", "Three")
    user.type("Number of groups (k)", "3")
    specs = [site.api.get(each).json()["spec"] for each in (first, user.finish())]
    assert [name for name in specs[0] if specs[0][name] != specs[1][name]] == ["name", "methods"]
    user.press("Compare with another job")
    user.choose("With the job", "Liver / first")
    user.sees("among the 259 patients")

    user.press("Back to the job", "Place new patients")
    user.upload(path)
    user.sees("312 of 312 patients")
    user.finish()
    user.press("Open the report")
    assert "Three" in user.read_report()
    user.press("Jobs")
    user.sees("No evidence")


@pytest.mark.long
def test_latent_classes_of_a_long_table_with_a_second_one(user, site, reference):
    user.begin(reference / "cohorts/icu_measurements.csv.gz")
    user.choose("Name of the measurement", "Parameter")
    user.press("Trajectories")
    if user.has_mouse:
        user.press("Latent classes")
    else:
        user.keys(Keys.ARROW_DOWN)
    user.type("Filter Biomarkers", "gc")
    user.press("GCS", within="biomarkers")
    user.press("Methods and number of groups", *["Remove"] * 4)
    user.type("Number of groups (k)", "1-2")
    user.press("Covariates and survival", "A second table")
    user.upload(reference / "cohorts/icu_outcomes.csv", "Upload a table")
    user.type("Filter Covariates", "death")
    user.press("In-hospital_death", within="covariates")
    spec = site.api.get(user.finish()).json()["spec"]
    assert (spec["analysis"], spec["columns"]["time"], spec["methods"][0]["curve"]) == (
        "latent_classes",
        "Time",
        "spline",
    )
    user.press("Open the report")
    assert "In-hospital_death" in user.read_report()


@pytest.mark.long
def test_both_analyses_of_abide_scans_and_networks_are_asked_for(user, site, saved, reference):
    people = pd.read_csv(reference / "abide/participants.tsv", sep="\t")[::8]
    files = {
        name: (reference / "abide" / name).read_bytes() for name in [*people.file, "regions.csv"]
    }
    user.begin(saved(zip_of({"participants.tsv": people} | files), "abide.zip"))
    user.press("Scans and windows")
    user.type("Step", "10")
    user.finish()
    user.press("Open the report")
    assert "connectivity states" in user.read_report()

    user.press("Back to the job", "Run again with a change", "Connectivity states")
    if user.has_mouse:
        user.press("Connectivity fluctuations")
    else:
        user.keys(Keys.ARROW_DOWN)
    user.press("Run")
    user.sees("Choose among", "#field-networks-field")
    assert len(items(site, "jobs")) == 1
    user.press("default", "Further options")
    user.type("Trials", "0")
    job = user.finish()
    assert site.api.get(f"{job}/result").json()["networks"]["default"]["seed"] == ["PCG.L", "PCG.R"]
    user.press("Open the report")
    assert "Φ² fluctuations" in user.read_report()


def test_no_screen_is_wider_than_a_phone(user, saved):
    if not user.has_mouse:
        pytest.skip("Firefox has no window so narrow.")
    phone = {"width": 360, "height": 740, "deviceScaleFactor": 1, "mobile": False}
    user.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", phone)
    try:
        job = run_quickly(
            user, saved(VISITS.assign(**{"w" * 80: np.arange(200)}), "v" * 80 + ".csv")
        )
        for steps in (
            [],
            ["Run again with a change"],
            ["Data"],
            ["v" * 80 + ".csv"],
            ["Jobs"],
            ["New analysis"],
        ):
            user.press(*steps)
            user.wait(lambda: user.text("h1"))
            user.run("for (const each of document.querySelectorAll('details')) each.open = true")
            assert user.run("return document.documentElement.scrollWidth") <= 360, (steps, job)
    finally:
        user.browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})


@pytest.fixture(scope="module")
def behind_tls(tmp_path_factory):
    folder = tmp_path_factory.mktemp("production")
    with Production(folder) as service, tls_proxy(folder, service.port) as address:
        yield service, address


def test_with_a_key_on_postgresql_and_redis_behind_tls(browser, behind_tls, saved):
    service, address = behind_tls
    user = User(browser[0], address, browser[1])
    key = service.command("keys", "create", browser[0].name)
    user.open()
    for wrong in (f"“{key}”", key[:-1]):
        user.browser.refresh()
        user.type("API key", wrong + Keys.ENTER)
        user.sees("That key is wrong")
    user.type("API key", f" {key} " + Keys.ENTER)
    user.sees("New analysis", "h1")
    run_quickly(user, saved(VISITS))
    user.press("Open the report")
    user.browser.refresh()
    assert "into 2 groups" in user.read_report()
    user.press("Jobs")
    user.type("Search by name", "VISITS")
    user.press("Trajectories of x", "visits.csv")
    user.sees("Trajectories of x")
    user.press("Sign out")
    user.sees("Sign in", "h1")
    assert user.run("return sessionStorage.length") == 0
