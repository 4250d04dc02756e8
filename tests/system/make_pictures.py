"""Takes the pictures in docs/, on the guide's synthetic loans: python tests/system/make_pictures.py"""

import base64
import subprocess
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright
from servers import ROOT, Logitd, program
from test_browser import QUIET

WINDOW = {"width": 900, "height": 800}
SHEET = "<body style='margin: 0; padding: 20px; display: flex; gap: 20px; background: #e9edf4'>{}</body>"
WINDOW_ON_SHEET = "<img style='border-radius: 10px; box-shadow: 0 1px 5px #0003' src='data:image/png;base64,{}'>"


def make_versions(server, story):
    """A leak that is held back, a plain model, curves, and those with a cut-off."""
    server.upload(story / "past.csv", name="past.csv")
    leaky = {"dataset": "past.csv", "target": "default", "validation": {"column": "issued", "from": "2024-01-01"}}
    sound = leaky | {"exclude": ["recoveries"]}
    for options in leaky, sound, sound | {"curves": {"trend": {"age": "descending"}}}:
        server.json("POST", "/v1/models/credit/fit?wait=100", json=options)
    server.json("POST", "/v1/models/credit@3/revise", json={"cutoff": 0.15, "promote": True})


def take(page, url, top=None):
    page.set_viewport_size(WINDOW)
    page.goto(url)
    if top:
        page.locator(top).first.evaluate("element => element.scrollIntoView()")
    return WINDOW_ON_SHEET.format(base64.b64encode(page.screenshot()).decode())


def main():
    with tempfile.TemporaryDirectory() as folder, Logitd(Path(folder)) as server, sync_playwright() as playwright:
        subprocess.run([sys.executable, ROOT / "examples/make_book.py"], cwd=folder, check=True)
        make_versions(server, Path(folder))
        page = playwright.chromium.launch(executable_path=program("chromium"), args=QUIET).new_page()
        model, report = f"{server.url}/models/credit", f"{server.url}/v1/models/credit/report"
        pictures = {
            "console": take(page, f"{model}/cutoff") + take(page, model),
            "report": take(page, report) + take(page, report, top=".panel h3"),
        }
        for name, windows in pictures.items():
            page.goto("about:blank")
            page.set_viewport_size({"width": 1860, "height": 840})
            page.set_content(SHEET.format(windows))
            page.screenshot(path=ROOT / f"docs/{name}.png")


if __name__ == "__main__":
    main()
