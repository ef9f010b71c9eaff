"""`plan_grasps`: a call is answered by the first frame that was taken after it."""

import time
from dataclasses import dataclass, field
from typing import Any

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from rclpy.task import Future
from std_srvs.srv import Trigger

from pointsight.runtime.inbox import Job

PATIENCE = 5.0  # seconds
SAME_CLOCK = 2 * 10**9  # a stamp this near to the node's time is on the node's clock, and tells when it was taken


@dataclass
class _Call:
    stamp: int  # on the node's clock
    arrival: int = field(default_factory=time.monotonic_ns)
    outcome: tuple[bool, str] | None = None
    done: Future = field(default_factory=Future)

    def suits(self, job: Job) -> bool:
        return job.arrival > self.arrival and not self.stamp - SAME_CLOCK < job.stamp < self.stamp


class GraspService:
    """Calls wait as coroutines, so the executor stays free to take frames."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._calls: list[_Call] = []  # replaced and never changed, since other threads read it
        self._service = node.create_service(
            Trigger, "plan_grasps", self._serve, callback_group=ReentrantCallbackGroup()
        )
        self._wake = node.create_guard_condition(self._reply)

    @property
    def called(self) -> bool:
        return any(call.outcome is None for call in self._calls)

    def wants(self, job: Job) -> bool:
        return any(call.outcome is None and call.suits(job) for call in self._calls)

    def answered(self, job: Job, problem: str) -> None:
        """From any thread, once the frame's grasps are published."""
        for call in self._calls:
            if call.outcome is None and call.suits(job):
                call.outcome = not problem, problem or f"{job.stamp // 10**9}.{job.stamp % 10**9:09d}"
                self._wake.trigger()

    def overdue(self) -> bool:
        return bool(self._calls) and time.monotonic_ns() - self._calls[0].arrival > PATIENCE * 1e9

    def refuse(self, reason: str) -> None:
        """The oldest call."""
        for call in self._calls[:1]:
            call.outcome = call.outcome or (False, reason)
        self._reply()

    def close(self) -> None:
        self._node.destroy_service(self._service)
        self._node.destroy_guard_condition(self._wake)

    async def _serve(self, request: Any, response: Any) -> Any:
        call = _Call(self._node.get_clock().now().nanoseconds, done=Future(executor=self._node.executor))
        self._calls = [*self._calls, call]
        await call.done
        assert call.outcome is not None
        response.success, response.message = call.outcome
        return response

    def _reply(self) -> None:
        for call in [call for call in self._calls if call.outcome]:
            self._calls = [other for other in self._calls if other is not call]
            call.done.set_result(None)
