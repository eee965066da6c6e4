"""Recordings and libraries in, on a unit, and a fleet's library out, on a hub."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import wtforms
from flask import Blueprint, Response, abort, render_template, request

from edge.errors import EnoseError
from edge.records import new_batch
from edge.web import downloads
from edge.web.forms import NEEDED, Choice, Form, Number, Quantity, Text, uploaded
from edge.web.guard import person
from edge.web.site import site

if TYPE_CHECKING:
    from edge.files.lists import Listed

screens = Blueprint("exchange", __name__)
_READING = ("rate_hz", "baseline_s", "channels", "signal", "decimal", "transpose", "unchecked")


class Import(Form):
    blames = "files"
    files = wtforms.MultipleFileField(
        "Files", description="Recordings, perhaps with a manifest.csv, or one library's .zip."
    )
    folder = wtforms.MultipleFileField(
        "Or a folder",
        render_kw={"webkitdirectory": True},
        description="Each subfolder's name is a label.",
    )
    label = Text("Teach as", description="Empty for samples that are to be judged.")
    specimen = Text("Bottle or batch")
    amount = Quantity("Amount", description="If it is known, like 12.5 ppm.")
    separate = wtforms.BooleanField("Each file is from another bottle")
    sample = Text("Sample")
    lot = Text("Lot")
    expected = Text("Claimed to be")
    library = Text("Library", render_kw={"list": "libraries"})
    rate_hz = Number("Rows a second", 1e-6, 1e5)
    baseline_s = Number("Baseline (s)", 0.05, 86_400)
    channels = Text("Sensor columns", description="Like 3-8.")
    signal = Choice("Signal", ["volts", "ohms", "raw"], none="as found")
    decimal = Choice("Decimal mark", [".", ","], none="as found")
    transpose = wtforms.BooleanField("Each row is a sensor")
    unchecked = wtforms.BooleanField("Skip the checks on baseline and injection")

    def read(self) -> dict[str, Any]:
        """What was found, or done, for the screen to show."""
        files = [file for file in (*(self.files.data or ()), *(self.folder.data or ())) if file]
        if not files:
            raise EnoseError("choose some files, or a folder")
        with uploaded(files) as folder:
            first, *others = sorted(folder.iterdir())
            if first.suffix.lower() == ".zip" and not others:
                return self._library(first)
            return self._recordings(
                self._listed(first if first.is_dir() and not others else folder)
            )

    def _library(self, file: Path) -> dict[str, Any]:
        if self.pressed != "import":
            raise EnoseError("a library's file has no preview: import it")
        return {"learned": site.lab.import_library(file, self.library.data, confirm=self.confirmed)}

    def _recordings(self, listed: list["Listed"]) -> dict[str, Any]:
        lab, name = site.lab, self.library.data
        chosen = lab.catalogue().find(name)
        options = lab.import_options(chosen, **{key: self[key].data for key in _READING})
        if self.pressed == "import":
            done = lab.import_recordings(listed, options, name, confirm=self.confirmed)
            return {"collection": done.collection, "done": done, "results": done.results}
        if self.pressed == "classify":
            files = [entry.path for entry in listed]
            with lab.judging:
                return {"judged": list(lab.classify(files, options, lab.library(name)))}
        return {"collection": lab.read(listed, options, chosen or lab.library())}

    def _listed(self, folder: Path) -> list["Listed"]:
        """Files that are taught in one go are one specimen, unless that is denied."""
        from edge.files.folder import read_folder

        listed, keys = read_folder(folder), ("label", "specimen", "sample", "lot", "expected")
        for entry in listed:
            if not entry.path.resolve().is_relative_to(folder.resolve()):
                raise EnoseError("the manifest names a file that was not sent with it")
        said = {key: self[key].data for key in keys if self[key].data}
        if self.amount.data:
            if "label" not in said:
                raise EnoseError("an amount goes with a label; in a manifest, it is a column")
            said |= {"amount": self.amount.number, "amount_unit": self.amount.unit}
        if said and any(entry.label for entry in listed):
            raise EnoseError("the subfolders or the manifest give the labels: leave the rest empty")
        if "lot" in said:
            said.setdefault("specimen", said["lot"])
        if "label" in said and listed[1:] and not self.separate.data:
            said.setdefault("specimen", new_batch())
        return [entry._replace(**said) for entry in listed]


class Pool(wtforms.Form):
    units = wtforms.StringField(
        "Units", NEEDED, description="Their names, with spaces between. It takes three to pass."
    )
    library = Text("Library", description="If not the first unit's current one.")

    def pool(self) -> tuple[dict[str, Any], bytes]:
        names = str(self.units.data).replace(",", " ").split()
        if strange := set(names) - set(site.store.fleet.names()):
            raise EnoseError(f"there is no unit {min(strange)!r}")
        with TemporaryDirectory(prefix="enose-") as folder:
            found = site.lab.pool(names, file := Path(folder, "pooled.zip"), self.library.data)
            return found, file.read_bytes()


@screens.route("/import", methods=["GET", "POST"])
def importing() -> tuple[str, int]:
    if not site.own_unit:
        abort(404, "files are imported on a unit's own page")
    person().must_be_analyst()
    form = Import()
    found = form.attempt(form.read)
    names = [library.name for library in site.lab.catalogue().all()]
    shown = render_template("import.html", form=form, libraries=names, **found or {})
    return shown, 201 if found else 200


@screens.get("/pool")
def pool() -> str | Response:
    if site.own_unit:
        abort(404, "only a hub holds the samples of several units")
    person().must_be_analyst()
    form, found = Pool(request.args), None
    if request.args and form.validate():
        try:
            found, file = form.pool()
        except EnoseError as error:
            form.units.errors = [str(error)]
        else:
            if "download" in request.args:
                return downloads.attachment("pooled.zip", file)
    return render_template("pool.html", form=form, found=found)
