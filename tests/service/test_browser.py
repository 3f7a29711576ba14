"""The page, the reports and Swagger UI in headless Chromium."""

import html
import shutil

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

import trajecta
from tests.examples import LONG, two_groups
from tests.harness import Embedded
from trajecta.simulate.fluctuations import simulate_fluctuations
from trajecta.simulate.states import as_zip

pytestmark = pytest.mark.servers
expect.set_options(timeout=30_000)

SCRIPT, DIV = "<script>alert(1)</script>", "</div><b>x"
QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with Embedded(tmp_path_factory.mktemp("site")) as service:
        yield service


@pytest.fixture
def page(site):
    """Fails the test on an error in the console, a dialog, or a request to another host."""
    base, faults = str(site.api.base_url), []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        context = browser.new_context(base_url=base)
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


def opened(page, result, path):
    path.write_text(result.report(), encoding="utf-8")
    page.goto(path.as_uri())
    page.wait_for_selector("body[data-ready]")
    return page


def test_from_upload_to_report_by_keyboard(page, tmp_path):
    visits = two_groups().rename(columns={"x": SCRIPT}).replace({"id": {"p0": DIV}})
    visits.assign(arm=np.where(visits.index < 100, DIV, "b")).to_csv(
        tmp_path / "visits.csv", sep=";", index=False
    )
    page.goto("/")
    page.set_input_files("#file", tmp_path / "visits.csv")
    expect(page.locator("#read")).to_contain_text(
        '200 rows and 4 columns (text, utf-8, split by ";"'
    )
    expect(page.get_by_label(SCRIPT)).to_be_checked()

    page.select_option("#time", "arm")
    page.get_by_role("button", name="Run", exact=True).press("Enter")
    expect(page.locator("[data-field='columns.time'] .error")).to_contain_text("no readable time")
    expect(page.locator("#time")).to_be_focused()
    page.keyboard.type("t")
    page.fill("#more", '{"covariates": ["arm"]}')
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.get_by_role("button", name="Open report")).to_be_focused()
    with page.expect_popup() as popup:
        page.keyboard.press("Enter")
    report = popup.value
    report.wait_for_selector("body[data-ready]")
    expect(report.locator(".finding")).to_contain_text("into 2 groups")
    expect(report.locator(".ytitle").first).to_have_text(SCRIPT)
    expect(report.get_by_role("cell", name=DIV)).to_be_visible()
    with report.expect_download() as saved:
        report.locator(".modebar-btn").first.dispatch_event("click")
    assert f"Course of {SCRIPT}" in html.unescape(saved.value.path().read_text())
    with page.expect_download() as saved:
        page.get_by_role("button", name="Download labels").click()
    assert f"{DIV}," in saved.value.path().read_text()


def test_an_example_runs_in_one_click_and_a_job_can_be_cancelled(site, page):
    site.api.submit(LONG)
    page.goto("/")
    page.get_by_role("button", name="Cancel").click()
    expect(page.locator("#jobs li").first).to_contain_text("cancelled")
    page.get_by_role("button", name="connectivity states").click()
    expect(page.locator("#jobs li").first).to_contain_text("connectivity states")
    expect(page.locator("#jobs li").first).to_contain_text("succeeded")


def test_the_swagger_example_succeeds(page):
    page.goto("/docs")
    operation = page.locator("#operations-jobs-submit_job_jobs_post")
    operation.locator(".opblock-summary-control").click()
    for name in ("Try it out", "Execute"):
        operation.get_by_role("button", name=name).click()
    expect(operation.locator(".live-responses-table tbody .response-col_status")).to_have_text(
        "202"
    )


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


def test_the_report_of_20000_patients_is_small_and_sorts(page, tmp_path):
    spec = {"columns": {"patient": "id", "time": "t"}, "biomarkers": ["x"]}
    result = trajecta.run(spec | {"methods": [{"k": [2, 3], "starts": 1}]}, two_groups(20_000))
    opened(page, result, path := tmp_path / "report.html")
    assert path.stat().st_size < 10**7
    for _ in range(2):
        page.get_by_role("button", name="Rank").click()
    expect(page.locator("table").last.locator("td").first).to_have_text("2")


def test_the_page_asks_for_a_key(site, page):
    key = site.command("keys", "create", "local")
    page.goto("/")
    expect(page.locator("#key")).to_be_focused()
    page.keyboard.type(key + "\n")
    expect(page.get_by_role("button", name="trajectories")).to_be_visible()
