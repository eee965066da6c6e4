"""The way to the `science` extra, which a unit goes without."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, Self, SupportsIndex, TypeVar, overload

from edge.errors import EnoseError

if TYPE_CHECKING:
    from pandas import DataFrame

T = TypeVar("T")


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

    def to_pandas(self) -> "DataFrame":
        return self._framed(list(self))
