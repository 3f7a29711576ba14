"""Reports and Swagger UI in headless Chromium, and a report in Firefox."""

import html
import re
import shutil
import subprocess

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright
from selenium.webdriver.common.by import By

import trajecta
from tests.browsers import QUIET, start_browser
from tests.examples import two_groups
from tests.harness import Embedded
from trajecta.simulate.classes import simulate_classes
from trajecta.simulate.examples import EXAMPLES
from trajecta.simulate.fluctuations import simulate_fluctuations
from trajecta.simulate.states import as_zip

pytestmark = pytest.mark.servers
expect.set_options(timeout=30_000)

SCRIPT, DIV = "<script>alert(1)</script>", "</div><b>x"
PHONE = {"viewport": {"width": 390, "height": 800}, "is_mobile": True, "has_touch": True}
on_a_phone = pytest.mark.parametrize("page", [PHONE], ids=["phone"], indirect=True)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with Embedded(tmp_path_factory.mktemp("site")) as service:
        yield service


@pytest.fixture
def page(site, request):
    """Fails the test on an error in the console, a dialog, or a request to another host."""
    base, faults = str(site.api.base_url), []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        context = browser.new_context(base_url=base, **getattr(request, "param", {}))
        expected = ("status of 401", "status of 422")  # the browser's own notes on refusals
        context.on(
            "console",
            lambda m: (
                m.type == "error"
                and not any(e in m.text for e in expected)
                and faults.append(m.text)
            ),
        )
        context.on("weberror", lambda error: faults.append(error.error))
        context.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        context.on(
            "request",
            lambda r: r.url.startswith((base, "blob:", "data:", "file:")) or faults.append(r.url),
        )
        yield context.new_page()
        browser.close()
    assert faults == []


@pytest.fixture
def firefox(tmp_path):
    with start_browser("firefox", tmp_path) as browser:
        browser.implicitly_wait(30)
        yield browser


def opened(page, result, path):
    path.write_text(result.report(), encoding="utf-8")
    page.goto(path.as_uri())
    page.wait_for_selector("body[data-ready]")
    return page


def operation(page, name):
    found = page.locator(f"[id^='operations-'][id*='-{name}_']")
    found.locator(".opblock-summary-control").click()
    return found


def execute(operation, status):
    with operation.page.expect_response(
        lambda each: each.request.resource_type == "fetch"
    ) as answer:
        operation.get_by_role("button", name="Execute").click()
    assert answer.value.status == status, answer.value.text()
    return answer.value


def test_swagger_takes_an_example_from_download_to_upload(page, tmp_path):
    page.goto("/docs")
    example = operation(page, "get_example")
    assert set(example.locator(".parameters select option").all_text_contents()) == set(EXAMPLES)
    example.locator(".parameters select").select_option("latent_classes")
    execute(example, 200)
    with page.expect_download() as saved:
        example.get_by_text("Download file").click()
    saved.value.save_as(path := tmp_path / saved.value.suggested_filename)
    upload = operation(page, "upload_dataset")
    upload.locator("input[type=file]").set_input_files(path)
    assert execute(upload, 201).json()["name"] == "simulated-cohort.csv"


@pytest.mark.long
def test_swaggers_example_of_each_analysis_succeeds(site, page):
    page.goto("/docs")
    submit, jobs = operation(page, "submit_job"), {}
    for name in ["series", *EXAMPLES, "assign"]:
        submit.locator(".examples-select select").select_option(name)
        body = submit.locator("textarea")
        expect(body).to_have_value(re.compile(f'"{name}"'))
        if name == "assign":
            body.fill(body.input_value().replace('"ID"', f'"{jobs["trajectories"]}"'))
        jobs[name] = execute(submit, 202).json()["id"]
        assert site.api.wait(f"/jobs/{jobs[name]}")["status"] == "succeeded"


@pytest.mark.long
def test_swagger_offers_a_report_as_a_download(site, page):
    page.goto("/docs")
    job = execute(operation(page, "submit_job"), 202).json()["id"]
    assert site.api.wait(f"/jobs/{job}")["status"] == "succeeded"
    report = operation(page, "get_report")
    report.get_by_placeholder("job_id").fill(job)
    execute(report, 200)
    with page.expect_download() as saved:
        report.get_by_text("Download file").click()
    assert saved.value.suggested_filename == "report.html"
    assert len(report.inner_text()) < 10_000


def test_users_text_stays_text_in_a_report_and_its_saved_figures(page, tmp_path):
    visits = two_groups().rename(columns={"x": SCRIPT})
    spec = {
        "columns": {"patient": "id", "time": "t"},
        "biomarkers": [SCRIPT],
        "covariates": ["arm"],
    }
    result = trajecta.run(spec, visits.assign(arm=np.where(visits.index < 100, DIV, "b")))
    opened(page, result, tmp_path / "report.html")
    expect(page.locator(".ytitle").first).to_have_text(SCRIPT)
    expect(page.get_by_role("cell", name=DIV)).to_be_visible()
    with page.expect_download() as saved:
        page.locator(".modebar-btn").first.dispatch_event("click")
    assert saved.value.suggested_filename == "01-course-of-script-alert-1-script.svg"
    assert f"Course of {SCRIPT}" in html.unescape(saved.value.path().read_text())


@pytest.mark.parametrize(
    "spec",
    [
        {"analysis": "connectivity_states", "classify": {"folds": 2}},
        {
            "analysis": "connectivity_fluctuations",
            "networks": {SCRIPT: {"seed": [0], "regions": [1]}},
            "windows": [10],
            "trials": 0,
            "folds": 2,
        },
    ],
)
def test_group_labels_stay_text_in_the_brain_reports(page, tmp_path, spec):
    people, scans = simulate_fluctuations(6, 60)
    people = people[:12].replace({"group": {"first": DIV}})
    (tmp_path / "scans.zip").write_bytes(as_zip(people, scans[:12]))
    opened(
        page,
        trajecta.run(spec | {"control": "control"}, tmp_path / "scans.zip"),
        tmp_path / "report.html",
    )
    assert DIV in page.locator(".xtick text").all_text_contents()


@pytest.fixture(scope="module")
def study():
    visits = simulate_classes(200)
    spec = EXAMPLES["latent_classes"].spec | {
        "methods": [{"k": [2, 3]}],
        "covariates": ["age", "site"],
    }
    return trajecta.run(
        spec, visits.assign(marker=visits.marker**3, site="s" + (visits.id % 45).astype(str))
    )


def assert_it_fits(evaluate, result):
    assert evaluate("document.documentElement.scrollWidth <= innerWidth")
    axes = evaluate(
        """[...document.querySelectorAll(".yaxislayer-above")].map(axis =>
        [...axis.querySelectorAll("text")].map(label => label.getBoundingClientRect().top))"""
    )
    assert len(axes) == len(result.figures())
    assert min(np.diff(np.sort(tops)).min(initial=99) for tops in axes) > 12


@pytest.mark.parametrize("page", [{}, PHONE], ids=["laptop", "phone"], indirect=True)
def test_a_report_fits_its_screen_and_no_labels_overprint(page, study, tmp_path):
    assert_it_fits(opened(page, study, tmp_path / "report.html").evaluate, study)


@pytest.mark.parametrize("width", [1280, 500])
@pytest.mark.long
def test_so_it_does_in_firefox_where_its_tables_sort_too(firefox, study, tmp_path, width):
    (path := tmp_path / "report.html").write_text(study.report(), encoding="utf-8")
    firefox.set_window_size(width, 800)
    firefox.get(path.as_uri())
    firefox.find_element(By.CSS_SELECTOR, "body[data-ready]")
    assert_it_fits(lambda script: firefox.execute_script(f"return {script}"), study)
    models = firefox.find_element(By.XPATH, "//figure[.//*[text()='All models']]")
    for first in ("m1", "m2"):
        models.find_element(By.XPATH, ".//button[normalize-space()='k']").click()
        assert first in models.find_element(By.CSS_SELECTOR, "tbody tr").text.split()


@on_a_phone
@pytest.mark.long
def test_a_finger_on_a_figure_scrolls_the_page(page, study, tmp_path):
    plot = opened(page, study, tmp_path / "report.html").locator(".plot").first
    plot.scroll_into_view_if_needed()
    box, state = plot.bounding_box(), "plot => [scrollY, plot.layout.xaxis.range]"
    before, touch = plot.evaluate(state), page.context.new_cdp_session(page)
    for kind, moved in [
        ("Start", 0),
        *(("Move", 15 * step) for step in range(1, 9)),
        ("End", None),
    ]:
        points = [] if moved is None else [{"x": 200 - moved / 4, "y": box["y"] + 250 - moved}]
        touch.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": points})
    page.wait_for_function(f"scrollY > {before[0] + 50}")
    assert plot.evaluate(state)[1] == before[1]


@pytest.mark.long
def test_on_paper_no_title_is_stranded(page, study, tmp_path):
    opened(page, study, tmp_path / "report.html").pdf(path=tmp_path / "report.pdf", format="A5")
    titles = set(page.locator("h2, figcaption").all_text_contents())
    text = subprocess.check_output(
        ["pdftotext", "-layout", tmp_path / "report.pdf", "-"], text=True
    )
    sheets = [each.strip().splitlines() for each in text.split("\f") if each.strip()]
    assert [lines[-1] for lines in sheets if lines[-1].strip() in titles] == []
    with_sites = ["\n".join(lines) for lines in sheets if any("site: s" in line for line in lines)]
    assert len(with_sites) > 1
    assert all("Variable" in each for each in with_sites)


@pytest.mark.long
def test_the_report_of_20000_patients_is_small_and_sorts(page, tmp_path):
    spec = {"columns": {"patient": "id", "time": "t"}, "biomarkers": ["x"]}
    result = trajecta.run(spec | {"methods": [{"k": [2, 3], "starts": 1}]}, two_groups(20_000))
    opened(page, result, path := tmp_path / "report.html")
    assert path.stat().st_size < 10**7
    for _ in range(2):
        page.get_by_role("button", name="Rank").click()
    expect(page.locator("figure", has_text="All models").locator("td").first).to_have_text("2")
