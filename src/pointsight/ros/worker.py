"""Runs the pipeline beside the executor, which must stay free to take TF, newer clouds and service calls."""

import time
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from threading import Condition

from pointsight.io.messages.types import TF, Msg, deserialize
from pointsight.runtime.health import Health
from pointsight.runtime.inbox import Inbox, Job
from pointsight.runtime.inputs import SENSORS
from pointsight.runtime.responder import Responder
from pointsight.runtime.settings import Settings


class Worker:
    """`work` takes over the thread that calls it. The other methods are for the executor's."""

    def __init__(self, settings: Settings, health: Health) -> None:
        self.inbox = Inbox(settings)
        self.stopped = False
        self._health = health
        self._changed = Condition()
        self._loading: Future[Responder] | None = None

    def load(self) -> "Future[Responder]":
        """Builds and warms up a pipeline."""
        with self._changed:
            self._loading = Future()
            self._changed.notify()
            return self._loading

    def add_tf(self, raw: bytes, *, static: bool) -> list[str]:
        with self._changed:
            if self.inbox:
                self._changed.notify()
            return self.inbox.add_tf(partial(deserialize, raw, TF), static=static)

    def add(self, role: str, decode: Callable[[], Msg]) -> None:
        with self._changed:
            now = time.monotonic_ns()
            if role in SENSORS:
                self._health.dropped += self.inbox.drop_ready(now)
            self.inbox.add(role, decode, now)
            self._changed.notify()

    def awaited(self) -> str:
        with self._changed:
            return self.inbox.awaited(time.monotonic_ns())

    def clear(self) -> None:
        with self._changed:
            self.inbox.clear()

    def work(self, answer: Callable[[Job], None]) -> None:
        while not self.stopped:
            with self._changed:
                loading, self._loading = self._loading, None
                job = self.inbox.take(time.monotonic_ns())
                if not loading and not job:
                    self._changed.wait(0.01 if self.inbox else 0.2)  # for a TF timeout to pass, or `stopped` to be set
            if job:
                answer(job)
            if loading:
                try:
                    loading.set_result(Responder(self.inbox.settings, self._health))
                except Exception as error:
                    loading.set_exception(error)
