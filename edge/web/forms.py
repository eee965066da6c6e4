"""Fields that read what people type, and what every form does."""

import math
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, ClassVar, TypeVar

import wtforms
from flask import abort, flash, redirect, request
from werkzeug.datastructures import CombinedMultiDict, FileStorage
from wtforms.validators import DataRequired

from edge.errors import EnoseError, Question
from edge.lab.people import NotPermitted
from edge.records import clean_label, parse_amount

T = TypeVar("T")
NEEDED = [DataRequired("fill this in")]


class Text(wtforms.StringField):
    """A name or a remark. Left empty, it is None."""

    def process_formdata(self, valuelist: list[Any]) -> None:
        self.data = typed = valuelist[0].strip() or None if valuelist else None
        try:
            self.data = typed and clean_label(typed, "text")
        except EnoseError as error:
            raise ValueError(str(error)) from error


class Quantity(Text):
    """An amount, perhaps with its unit, such as "12,5 ppm"."""

    number: float | None = None
    unit: str | None = None

    def pre_validate(self, form: Any) -> None:
        try:
            self.number, self.unit = parse_amount(self.data) if self.data else (None, None)
        except EnoseError as error:
            raise wtforms.ValidationError(str(error)) from error


class Number(wtforms.Field):
    """Typed as text, since a browser sends a number that it cannot read as nothing at all."""

    widget = wtforms.widgets.TextInput()

    def __init__(
        self, label: str, low: float, high: float, *, whole: bool = False, **more: Any
    ) -> None:
        mode = {"inputmode": "numeric" if whole else "decimal"}
        super().__init__(label, render_kw=mode, **more)
        self._low, self._high, self._whole = low, high, whole

    def process_formdata(self, valuelist: list[Any]) -> None:
        self.data = None
        if not (typed := valuelist[0].strip() if valuelist else ""):
            return
        try:
            number, unit = parse_amount(typed)
        except EnoseError:
            number, unit = math.nan, None
        if unit or not self._low <= number <= self._high or (self._whole and number % 1):
            kind = "whole number" if self._whole else "number"
            raise ValueError(f"give a {kind} from {self._low:.10g} to {self._high:.10g}")
        self.data = int(number) if self._whole else number

    def _value(self) -> str:
        if self.raw_data:
            return str(self.raw_data[0])
        return "" if self.data is None else f"{self.data:.15g}"


class Choice(wtforms.SelectField):
    """`none` names a first choice, whose value is None."""

    def __init__(self, label: str, words: Iterable[str] = (), none: str = "", **more: Any) -> None:
        super().__init__(label, coerce=lambda text: text or None, **more)
        self._none = [wtforms.SelectChoice("", none)] if none else []
        self.offer(words)

    def offer(self, words: Iterable[str]) -> None:
        self.choices = self._none + [wtforms.SelectChoice(word, word) for word in words]


class Form(wtforms.Form):
    """A screen's forms all post to its own address, so each says which it is."""

    blames: ClassVar[str] = ""  # the field that a refusal belongs to, if it names no other

    def __init__(self, **initial: Any) -> None:
        self.key, self.question = type(self).__name__.lower(), ""
        self.sent = request.method == "POST" and request.form.get("form") == self.key
        typed: Any = CombinedMultiDict([request.files, request.form]) if self.sent else None
        super().__init__(typed, data=initial)
        for field in self:
            field.id = field.label.field_id = f"{self.key}-{field.name}"

    @property
    def pressed(self) -> str:
        """The value of its button. A confirmation repeats that."""
        return request.form.get("on") or request.form.get("confirm", "")

    @property
    def confirmed(self) -> bool:
        return "confirm" in request.form

    def attempt(self, act: Callable[[], T]) -> T | None:
        """None unless this form was sent and the act succeeded. A refusal is put on the form."""
        try:
            return act() if self.sent and self.validate() else None
        except Question as question:
            self.question = str(question)
        except NotPermitted:
            raise
        except EnoseError as error:
            self._blame(str(error))
        return None

    def carry_out(self, act: Callable[[], str | None], then: str | None = None) -> None:
        """If the act succeeds, the request ends here, with a redirect that shows what it said."""

        def act_and_leave() -> None:
            if said := act():
                flash(said[:1000], "done")
            abort(redirect(then or request.full_path.rstrip("?"), 303))

        self.attempt(act_and_leave)

    def _blame(self, message: str) -> None:
        quoted = [f for f in self if isinstance(f, Text) and f.data and repr(f.data) in message]
        if quoted or self.blames:
            (quoted[0] if quoted else self[self.blames]).errors = [message]
        else:
            flash(message[:1000], "refused")


@contextmanager
def uploaded(files: list[FileStorage]) -> Iterator[Path]:
    """A folder that holds them for as long as the block lasts. Errors do not name it."""
    with TemporaryDirectory(prefix="enose-") as name:
        folder = Path(name)
        try:
            for file in files:
                _save(file, folder)
            yield folder
        except EnoseError as error:
            message = re.sub(re.escape(name) + r"[\\/]", "", str(error)).replace(name, "the upload")
            raise type(error)(message) from error


def _save(file: FileStorage, folder: Path) -> None:
    parts = [part.strip(". ") and part for part in re.split(r"[\\/:]", file.filename or "")]
    path = folder.joinpath(*filter(None, parts))
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("xb") as copy:
            file.save(copy)
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        raise EnoseError(f"the file {file.filename!r} cannot be taken in: {cause}") from error
