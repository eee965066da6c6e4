"""What the faces for Python share, and the way to the extras that a unit goes without."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, Self, SupportsIndex, TypeVar, overload

import msgspec
import numpy as np

from edge.errors import EnoseError

if TYPE_CHECKING:
    from pandas import DataFrame

T = TypeVar("T")


class BadInput(EnoseError, ValueError):
    """A ValueError too, which is what scikit-learn's callers expect."""


class MissingExtra(EnoseError, ImportError):
    pass


@contextmanager
def extra(name: str, needed_by: str) -> Iterator[None]:
    """Around the imports that the extra provides."""
    try:
        yield
    except ImportError as error:
        remedy = f'in enose\'s folder, run pip install ".[{name}]"'
        raise MissingExtra(f"{needed_by} need the {name} extra: {remedy} ({error})") from error


def checked(kind: type[T], **settings: Any) -> T:
    """Typed settings, checked as enose.toml is. A grid of parameters may hold NumPy's numbers."""
    plain = {k: v.item() if isinstance(v, np.generic) else v for k, v in settings.items()}
    if unknown := set(plain) - set(kind.__annotations__):
        raise BadInput(f"there is no option {unknown.pop()!r}")
    try:
        return msgspec.convert(plain, kind)
    except msgspec.ValidationError as error:
        raise BadInput(f"an option is not valid: {error}") from error


def frame(*data: Any, **options: Any) -> "DataFrame":
    with extra("science", "data frames"):
        from pandas import DataFrame
    return DataFrame(*data, **options)


class Rows(list[T]):
    """A list that can become a data frame."""

    def __init__(self, items: Iterable[T], framed: Callable[[list[T]], "DataFrame"] = frame):
        super().__init__(items)
        self._framed = framed

    @overload
    def __getitem__(self, which: SupportsIndex) -> T: ...

    @overload
    def __getitem__(self, which: slice) -> Self: ...

    def __getitem__(self, which: SupportsIndex | slice) -> T | Self:
        if isinstance(which, slice):
            return type(self)(super().__getitem__(which), self._framed)
        return super().__getitem__(which)

    def __repr__(self) -> str:
        """A notebook would otherwise print every field of every one."""
        return f"<list of {len(self):,}: index it, or call to_pandas()>"

    def __reduce__(self) -> tuple[Any, ...]:
        """As a plain list, since making its frame may need the open store."""
        return list, (list(self),)

    def to_pandas(self) -> "DataFrame":
        return self._framed(list(self))
