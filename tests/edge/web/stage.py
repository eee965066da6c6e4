"""Real units and hubs for a browser to visit, and what a person would notice of a screen."""

import os
import subprocess
from pathlib import Path

from edge.lab.home import Home
from edge.lab.lab import Lab
from tests.servers import answers, free_port
from tests.support import ENOSE, eventually

FAULTS = """() => {
  const faults = [], width = document.documentElement.clientWidth;
  if (document.documentElement.scrollWidth > width) faults.push("it scrolls sideways");
  const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  for (let text; (text = texts.nextNode()); ) {
    if (text.parentElement.closest("svg, .unseen, .skip")) continue;
    for (const word of text.data.matchAll(/\\b[A-Za-z0-9]{2,25}\\b/g)) {
      const range = new Range();
      range.setStart(text, word.index);
      range.setEnd(text, word.index + word[0].length);
      const boxes = [...range.getClientRects()];
      if (new Set(boxes.map((box) => box.top)).size > 1) faults.push(`${word[0]} is broken`);
      if (boxes.some((box) => box.left < 0 || box.right > width)) faults.push(`${word[0]} is cut`);
    }
  }
  for (const field of document.querySelectorAll("input:not([type=hidden]), select")) {
    if (!field.labels.length && !field.ariaLabel) faults.push(`${field.name} has no label`);
  }
  for (const badge of document.querySelectorAll(".badge")) {
    if (!badge.textContent.trim()) faults.push("a badge has only a colour");
  }
  const ids = [...document.querySelectorAll("[id]")].map((one) => one.getAttribute("id"));
  return [...faults, ...ids.filter((id, n) => ids.indexOf(id) < n).map((id) => `two are ${id}`)];
}"""


class Server:
    """`enose run` or `enose hub` in its own process, and its lab as the command line has it."""

    def __init__(self, folder, *arguments, settings="", host="127.0.0.1"):
        self.folder, self.port, self.process = Path(folder), free_port(), None
        self.address, self._host = f"http://{host}:{self.port}", host
        self._command = [*ENOSE, *map(str, arguments), "--port", str(self.port)]
        self.folder.mkdir(exist_ok=True)
        (self.folder / "enose.toml").write_text(settings)
        self.lab = Lab(Home(self.folder), hub=arguments[0] == "hub")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()
        self.lab.__exit__()

    def start(self):
        env = os.environ | {"ENOSE_HOME": str(self.folder)}
        quiet = dict.fromkeys(("stdin", "stdout"), subprocess.DEVNULL)
        self.process = subprocess.Popen(self._command, env=env, **quiet)
        return self

    def wait(self):
        eventually(lambda: answers(self.port, self._host), 60)
        return self

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()


def unit(folder, *arguments, name="bench", speed=50, settings="", **more):
    arguments, settings = ("--sim", "--speed", speed, *arguments), f'unit = "{name}"\n{settings}'
    server = Server(folder, "run", *arguments, settings=settings, **more)
    server.lab.home.take_configured_name()
    return server


def press(page, name, within=None):
    """From the keyboard, and wait for the answer."""
    with page.expect_response(lambda response: response.request.method == "POST"):
        (within or page).get_by_role("button", name=name).press("Enter")
    page.wait_for_selector("html:not(.busy)")


def fill(page, form, **fields):
    """Open the form's panel if it is shut, and type."""
    for shut in page.locator(f"details:not([open]):has(#{form}) > summary").all():
        shut.press("Enter")
    for name, value in fields.items():
        field = page.locator(f"#{form}-{name}")
        for shut in page.locator(f"details:not([open]):has(#{form}-{name}) > summary").all():
            shut.press("Enter")
        field.fill(value)
    return page.locator(f"#{form}")


def send(page, form, button, **fields):
    press(page, button, fill(page, form, **fields))
