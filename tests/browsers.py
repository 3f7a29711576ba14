"""The workbench as a user meets it, in Chromium or Firefox: by labels, and with keys or clicks."""

import contextlib
import os
import shutil

from selenium import webdriver
from selenium.common import exceptions
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.select import Select

from tests.harness import wait_until

QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
]
PASSING = (
    exceptions.StaleElementReferenceException,
    exceptions.NoSuchElementException,
    exceptions.ElementNotInteractableException,
)
# The visible control with this label or text, within an element if one is given.
FIND = """
const [name, within] = arguments;
const words = node => [...node.childNodes].map(each => each.textContent.trim()).find(Boolean);
const named = each => each.ariaLabel ?? words(each.labels?.[0] ?? each);
const scope = within ?? document.querySelector("dialog[open]") ?? document;
return [...scope.querySelectorAll("a, button, input, select, summary")]
  .find(each => named(each) === name && each.checkVisibility());
"""
WATCH = """
window.faults = [];
addEventListener("error", event => faults.push(event.message));
addEventListener("unhandledrejection", event => faults.push(JSON.stringify(event.reason)));
"""


def start_browser(name, downloads):
    """Through Selenium, since Playwright drives only its own build of Firefox."""
    if name == "firefox":
        options = webdriver.FirefoxOptions()
        options.binary_location = shutil.which("firefox-esr") or shutil.which("firefox")
        for key, value in {
            "network.dns.disabled": True,
            "browser.download.folderList": 2,
            "browser.download.dir": str(downloads),
            "browser.download.alwaysOpenPanel": False,
        }.items():
            options.set_preference(key, value)
        driver, service = webdriver.Firefox, webdriver.FirefoxService(shutil.which("geckodriver"))
    else:
        options = webdriver.ChromeOptions()
        options.binary_location = shutil.which("chromium")
        for flag in QUIET + ["--no-sandbox"] * (os.geteuid() == 0):
            options.add_argument(flag)
        options.add_experimental_option("prefs", {"download.default_directory": str(downloads)})
        driver, service = webdriver.Chrome, webdriver.ChromeService(shutil.which("chromedriver"))
    options.add_argument("--headless")
    options.accept_insecure_certs = True
    return driver(options, service)


class User:
    def __init__(self, browser, base, downloads):
        self.browser, self.base, self.downloads = browser, str(base).rstrip("/"), downloads
        self.has_mouse = True

    def open(self, address=""):
        self.browser.get("about:blank")
        self.browser.get(f"{self.base}/{address}")
        self.run(WATCH)

    def run(self, script, *arguments):
        return self.browser.execute_script(script, *arguments)

    def wait(self, condition, seconds=20):
        def holds():
            with contextlib.suppress(*PASSING):
                return condition()

        try:
            return wait_until(holds, seconds, 0.05)
        except AssertionError:
            raise AssertionError(f"It did not come. The page says: {self.text('body')}") from None

    def text(self, selector="main"):
        return self.run("return document.querySelector(arguments[0])?.innerText ?? ''", selector)

    def sees(self, words, selector="main", seconds=20):
        self.wait(lambda: words in self.text(selector), seconds)

    def control(self, name, within=None):
        def find():
            scope = within and self.browser.find_element(By.ID, f"field-{within}-field")
            return self.run(FIND, name, scope)

        return self.wait(find)

    def reach(self, name, within=None):
        """Without a mouse, by the Tab key alone."""
        control = self.control(name, within)
        if self.has_mouse:
            self.run("arguments[0].scrollIntoView({block: 'center'})", control)
            return control
        for _ in range(300):
            where = "return document.activeElement.compareDocumentPosition(arguments[0])"
            if not (place := self.run(where, control)):
                return control
            self.keys(Keys.TAB, shift=bool(place & 2))  # 2 if it comes before the focus
        raise AssertionError(f"Tab does not reach {name}")

    def keys(self, *keys, shift=False):
        actions = webdriver.ActionChains(self.browser, duration=0)
        if shift:
            actions.key_down(Keys.SHIFT).send_keys(*keys).key_up(Keys.SHIFT).perform()
        else:
            actions.send_keys(*keys).perform()

    def press(self, *names, within=None):
        for name in names:
            control = self.reach(name, within)
            if self.has_mouse:
                control.click()
            else:
                self.keys(Keys.SPACE if control.tag_name == "input" else Keys.ENTER)

    def choose(self, name, option, within=None):
        def place():
            texts = [each.text for each in Select(self.control(name, within)).options]
            return next(
                (at + 1 for at, text in enumerate(texts) if text.split(" (")[0] == option), 0
            )

        at = self.wait(place) - 1
        control = self.reach(name, within)
        if self.has_mouse:
            Select(control).select_by_index(at)
        else:
            steps = at - control.get_property("selectedIndex")
            self.keys(*[Keys.ARROW_DOWN if steps > 0 else Keys.ARROW_UP] * abs(steps))

    def chosen(self, name, within=None):
        return Select(self.control(name, within)).first_selected_option.text

    def type(self, name, text, within=None):
        self.run("arguments[0].focus(); arguments[0].select()", self.reach(name, within))
        self.keys(Keys.BACKSPACE, text)

    def upload(self, path, name="Choose a file"):
        self.control(name).send_keys(str(path))

    def begin(self, path):
        self.open()
        self.upload(path)
        self.sees(path.name, "h1")
        self.settle()

    def settle(self):
        self.wait(lambda: "Checking" not in self.text(".run"))

    def finish(self):
        """Run the job, and return its address in the API."""
        self.press("Run")
        self.sees("Downloads", seconds=180)
        return self.browser.current_url.split("#")[1]

    def read_report(self):
        """Its text, once its figures are drawn."""
        self.browser.switch_to.frame(
            self.wait(lambda: self.browser.find_element(By.TAG_NAME, "iframe"))
        )
        self.wait(lambda: self.browser.find_element(By.CSS_SELECTOR, "body[data-ready]"))
        text = self.text("body")
        self.browser.switch_to.default_content()
        return text

    def download(self, name):
        before = set(self.downloads.iterdir())
        self.press(name)

        def new():
            found = list(set(self.downloads.iterdir()) - before)
            return (
                len(found) == 1
                and found[0].suffix in (".csv", ".docx", ".html")
                and found[0].stat().st_size
                and found[0]
            )

        return self.wait(new)
