"""The one error that pointsight raises on purpose."""

from collections.abc import Iterator
from contextlib import contextmanager


class PointsightError(Exception):
    """Bad input, settings or installation. The message names the cause and, where there is one, the fix."""


@contextmanager
def needs_extra(what: str, extra: str) -> Iterator[None]:
    """Goes round the import of a library that only one of setup.py's extras installs."""
    try:
        yield
    except ImportError as error:
        fix = f"pip install 'pointsight[{extra}]'"
        raise PointsightError(f"{what} needs the `{extra}` extra ({error}); add it with: {fix}") from error
