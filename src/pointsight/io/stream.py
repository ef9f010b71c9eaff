"""What a recording of any kind is made of."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from typing import Any, Protocol

from pointsight.errors import PointsightError
from pointsight.io.messages.types import Msg, deserialize, serialize


@dataclass(frozen=True)
class Topic:
    name: str
    type: str
    count: int | None  # None where it is not known without reading everything
    latched: bool = False


@dataclass(frozen=True)
class Message:
    topic: str
    type: str
    time: int  # nanoseconds: when it was recorded, which is not its header's stamp
    read: Callable[[], Any]  # gives CDR bytes or a message, whichever costs less

    def decode(self) -> Msg:
        try:
            content = self.read()
            return deserialize(content, self.type) if isinstance(content, bytes | memoryview) else content
        except PointsightError as error:
            raise PointsightError(f"{self.topic}: {error}") from error

    def cdr(self) -> bytes:
        content = self.read()
        return bytes(content if isinstance(content, bytes | memoryview) else serialize(content))


class Source(Protocol):
    """A bag's file, or a data set."""

    topics: list[Topic]  # a name recurs for each of its publishers
    losses: list[str]

    def messages(self, topics: Collection[str]) -> Iterator[Message]: ...
