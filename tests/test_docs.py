"""The docs' `sh` blocks are run. Every other command, in docs or in messages, must parse."""

import re
import shlex

import click
import pytest

from deploy.__main__ import _parser
from edge import config
from edge.cli import main
from tests.support import QUICK_TOML, ROOT, enose, write_recording

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SOURCES = [path for folder in ("edge", "hal", "deploy") for path in (ROOT / folder).rglob("*.py")]


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", page.read_text())


def recordings(folder):
    odours = {"tea": (0.5, 0.3, 0.8, 0.4), "coffee": (0.8, 0.6, 0.3, 0.4)}
    names = [(f"{label}-{n}.csv", label) for n in range(1, 11) for label in odours]
    for seed, (name, label) in enumerate([*names, ("new.csv", "tea")]):
        write_recording(folder / name, odours[label], seed)
    (folder / "manifest.csv").write_text("\n".join(["file,label", *map(",".join, names)]))


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "sh")], ids=lambda page: page.stem)
def test_the_examples_run(page, home, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("edge.cli.operate.on_termination", lambda stop: None)  # pytest's to handle
    monkeypatch.setattr("edge.cli.doctor.on_termination", lambda stop: None)
    (home / "enose.toml").write_text(f"{QUICK_TOML}[sim]\nenabled = true\nspeed = 1e6")
    recordings(tmp_path)
    (tmp_path / "worklist.csv").write_text("".join(blocks(page, "csv")))
    for line in "".join(blocks(page, "sh")).splitlines():
        if "3fa9c1d2" in line:
            line = line.replace("3fa9c1d2", enose("results", "--json")[-1]["id"][:8])
        program, *arguments = shlex.split(line, comments=True)
        assert program == "enose"
        enose(*arguments)


def test_every_command_that_is_shown_or_suggested_exists():
    texts = [path.read_text() for path in (*PAGES, *SOURCES)]
    shown = {
        line
        for text in texts
        for line in re.findall(r"(?m)(?:`|^|sudo |bin/)enose ([a-z][^`#\n]*)", text)
    }
    assert len(shown) > 50
    for line in shown:
        command, words = main, line.split()
        while isinstance(command, click.Group) and words:
            command = command.commands[words.pop(0)]
        known = {name for parameter in command.params for name in parameter.opts}
        assert {word for word in words if word.startswith("--")} <= known, line
    for line in re.findall(
        r"(?m)(?:-m deploy|deploy\.pyz) (.+)$", (ROOT / "docs/deploy.md").read_text()
    ):
        assert _parser().parse_args(shlex.split(line)).command


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_settings_code_and_links(page, tmp_path):
    for text in blocks(page, "toml"):
        (tmp_path / "enose.toml").write_text(text)
        assert config.load(tmp_path / "enose.toml") != config.Config()
    for code in blocks(page, "python") if page.stem != "notebook" else ():
        exec(code, {})
    for file, anchor in re.findall(r"\]\(([\w./-]+)(?:#([\w-]+))?\)", page.read_text()):
        content = (page.parent / file).read_bytes()
        assert not anchor or f"# {anchor.replace('-', ' ')}\n".encode() in content.lower()


def test_every_setting_is_documented():
    defaults = config.Config()
    sections = defaults.__struct_fields__[1:]
    keys = {
        f"{name}.{key}" for name in sections for key in getattr(defaults, name).__struct_fields__
    }
    text = (ROOT / "docs/configuration.md").read_text()
    assert set(re.findall(rf"`((?:{'|'.join(sections)})\.(?!db)\w+)`", text)) == keys


def test_the_help_lists_every_command_under_one_job():
    listed = re.findall(r"(?m)^  ([a-z-]+)  ", enose("--help").partition("Measure:")[2])
    assert sorted(listed) == sorted(name for name, c in main.commands.items() if not c.hidden)
