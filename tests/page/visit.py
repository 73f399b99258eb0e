"""What a person does on the page."""

import os
import subprocess
import sys
from pathlib import Path

from playwright.sync_api import expect

from tests.servers import ROOT, find_program

KEY, READ_KEY = "full-key-0123456789abcdef", "read-key-0123456789abcdef"
SETUPS = ["plain", "keys", "gateway", "keys+gateway"]
BOSTON = ROOT / "examples/boston.csv"
FORMULA = "medv ~ rm + lstat + s(dis)"


class Visit:
    def __init__(self, page, site, folder):
        self.page, self.site, self.folder, self.faults = page, site, folder, []
        self.report = page.frame_locator("iframe")
        page.on("pageerror", lambda error: self.faults.append(str(error)))
        page.on("dialog", lambda dialog: (self.faults.append(dialog.message), dialog.dismiss()))
        page.on("console", self._note_error)
        page.on("request", self._note_stray)

    def _note_error(self, message):
        # The browser also logs each refusal, which the page explains.
        if message.type == "error" and not message.text.startswith("Failed to load resource"):
            self.faults.append(message.text)

    def _note_stray(self, request):
        is_stray = request.url.startswith("http") and not request.url.startswith(self.site.url)
        if is_stray or KEY in request.url:
            self.faults.append(request.url)

    def field(self, label, within="#fit"):
        return self.page.locator(within).get_by_label(label, exact=True)

    def press(self, name):
        self.page.get_by_role("button", name=name, exact=True).click()

    def unfold(self, title):
        self.page.locator("summary:visible", has_text=title).first.click()

    def give_key(self, key):
        self.field("Key", "dialog").fill(key)
        self.page.keyboard.press("Enter")

    def choose(self, file=BOSTON):
        expect(self.field("File")).to_be_visible()
        expect(self.page.locator("dialog")).to_be_hidden()
        self.field("File").set_input_files(file)

    def fit(self, formula=FORMULA, file=BOSTON):
        self.choose(file)
        self.field("Formula").fill(formula)
        self.press("Fit")
        return self.model_id()

    def model_id(self):
        expect(self.report.locator("h1")).to_be_visible()
        return self.page.locator("#model-id").inner_text()

    def error_beside(self, label, within="#fit"):
        field = self.field(label, within)
        expect(field).to_have_attribute("aria-invalid", "true")
        expect(field).to_be_focused()
        return field.locator("xpath=following-sibling::*[1][@role='alert']")

    def download(self, name):
        with self.page.expect_download() as started:
            self.press(name)
        return Path(started.value.path()).read_bytes()

    def run_code(self, folder):
        """The output of the curl and of the Python that the page shows."""
        env = {"PATH": str(Path(find_program("curl")).parent), "PLM_KEY": self.site.key or ""}
        return [
            subprocess.run(
                [program, "-c", self.page.locator(box).text_content()],
                cwd=folder,
                env=env,
                check=True,
                capture_output=True,
                encoding="utf-8",
            ).stdout
            for program, box in (("/bin/sh", "#curl"), (sys.executable, "#python"))
        ]

    def look(self, name):
        """Nothing is wider than the screen. PLM_SCREENSHOTS names a folder for pictures."""
        width = self.page.viewport_size["width"]
        assert self.page.evaluate("document.documentElement.scrollWidth") <= width
        if folder := os.environ.get("PLM_SCREENSHOTS"):
            self.page.screenshot(path=Path(folder) / f"{name}-{width}.png")
