"""The page in headless Chromium. A page of the test's own frames it, and measures it."""

import json
import os
import re
import shutil
import subprocess

import pytest
from bs4 import BeautifulSoup

FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-dev-shm-usage",  # A container's is small, and a page that fills it crashes.
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
WIDTHS = {"phone": 360, "desktop": 1200}
FRAMES = """<body><script>
onload = () => document.body.append(JSON.stringify([...document.querySelectorAll("iframe")].map(
  ({contentDocument: page}) => ({
    title: page.title,
    scripts: page.scripts.length,
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    widths: [...page.images].map(image => image.naturalWidth && image.clientWidth),
    verdict: page.querySelector("#verdict").getBoundingClientRect().top,
  }))));
for (const width of %s) {
  const frame = Object.assign(document.createElement("iframe"), {width, height: 700, srcdoc: %s});
  document.body.append(frame);
}
</script>"""


@pytest.fixture(scope="module")
def chromium(tmp_path_factory):
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        give_up = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        give_up("there is no chromium on PATH")
    as_root = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []

    def run(path, action):
        profile = f"--user-data-dir={tmp_path_factory.mktemp('profile')}"
        command = [program, *FLAGS, *as_root, profile, action, path.as_uri()]
        return subprocess.run(command, capture_output=True, check=True, timeout=300).stdout

    return run


def test_every_figure_shows_and_fits_on_a_phone_and_a_desktop(chromium, page, tmp_path):
    source = json.dumps(page.html).replace("<", r"\u003c")
    (path := tmp_path / "frames.html").write_text(FRAMES % (list(WIDTHS.values()), source))
    body = BeautifulSoup(chromium(path, "--dump-dom"), "html.parser", from_encoding="utf-8").body
    for _, seen in zip(WIDTHS, json.loads(body.get_text()), strict=True):
        assert (seen["title"], seen["scripts"]) == (f"{page.title} · lexcore", 0)
        assert seen["overflow"] == 0
        assert len(seen["widths"]) == len(page.figures)
        assert min(seen["widths"]) > 280
        assert seen["verdict"] < 700


def test_the_page_prints_on_a_few_sheets(chromium, page, tmp_path):
    page.save(path := tmp_path / "page.html")
    chromium(path, f"--print-to-pdf={tmp_path / 'page.pdf'}")
    assert 5 <= len(re.findall(rb"/Type /Page\b", (tmp_path / "page.pdf").read_bytes())) <= 15
