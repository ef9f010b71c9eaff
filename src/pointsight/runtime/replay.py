"""A recording in, a bag of answers out, with no frame dropped."""

import time
from collections import Counter
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from pointsight.errors import PointsightError
from pointsight.io.bag_writer import BagWriter, check_output
from pointsight.io.recording import Message, open_recording
from pointsight.io.scan_messages import SightingsByName
from pointsight.runtime.feed import jobs
from pointsight.runtime.health import Health
from pointsight.runtime.inbox import Inbox
from pointsight.runtime.inputs import Inputs
from pointsight.runtime.outputs import NAMESPACE, outputs_of
from pointsight.runtime.relay import Relay
from pointsight.runtime.responder import Answer, Responder
from pointsight.runtime.settings import NODE_NAME, Settings

MOST_PROBLEMS = 10  # /diagnostics in the output has every one


@dataclass
class Summary:
    topic: str
    expected: int | None
    bag: Path  # where the answers are, which is a folder of its own until the run ends
    device: str
    frames: int = 0  # answered
    failed: int = 0
    skipped: int = 0  # for want of 2D detections of their time
    why_skipped: str = ""
    grasps: int = 0
    problems: list[str] = field(default_factory=list)
    boxes: Counter[str] = field(default_factory=Counter)
    latency_ms: Counter[int] = field(default_factory=Counter)  # frames that took each whole number of milliseconds
    seconds: float = 0.0

    @property
    def read(self) -> int:
        return self.frames + self.failed + self.skipped

    def count(self, answer: Answer) -> None:
        if answer.job.skipped:
            self.skipped, self.why_skipped = self.skipped + 1, self.why_skipped or answer.problem
        elif answer.problem or answer.result is None:
            self.note(f"frame {self.read} of {self.topic}: {answer.problem}")
            self.failed += 1
        else:
            self.frames += 1
            self.boxes.update(answer.result.boxes.name.tolist())
            self.grasps += len(answer.result.grasps or ())
            self.latency_ms[round(answer.latency_ms)] += 1
        self.note(*answer.warnings)

    def note(self, *problems: str) -> None:
        """Keeps one of those that differ only in their numbers."""
        for problem in problems:
            if len(self.problems) < MOST_PROBLEMS and _wording(problem) not in map(_wording, self.problems):
                self.problems.append(problem)


def replay(
    source: Path,
    output: Path,
    settings: Settings,
    *,
    split: str | None = None,
    sightings: SightingsByName | None = None,
    overwrite: bool = False,
    watch: Callable[[Summary], None] = lambda summary: None,
) -> Summary:
    """`watch` is called after each frame. If it raises, or Ctrl-C does, what was written so far is left readable."""
    with open_recording(source, split, sightings) as recording:
        inputs = Inputs(recording, settings)
        check_output(output, overwrite, [source])  # before the warm-up, which can take a while
        health = Health(f"{NAMESPACE}/{NODE_NAME}")
        responder = Responder(settings, health)
        if "image" in inputs.topics:
            responder.decoder.detector  # noqa: B018  A model that can't be had stops the run, and not each frame.
        with BagWriter(output, overwrite=overwrite, inputs=[source]) as bag:
            summary = Summary(inputs.sensor, recording.topics[inputs.sensor].count, bag.partial, health.device)
            start = time.perf_counter()
            _answer_all(inputs, responder, bag, summary, watch)
            summary.problems += recording.losses
            if summary.frames == 0:
                causes = "; ".join(summary.problems) or summary.why_skipped or f"{summary.topic} has no messages"
                raise PointsightError(f"no frame of {source} could be answered: {causes}")
    summary.bag, summary.seconds = output, time.perf_counter() - start
    return summary


def _answer_all(
    inputs: Inputs, responder: Responder, bag: BagWriter, summary: Summary, watch: Callable[[Summary], None]
) -> None:
    """One frame is read while earlier ones are in the pipeline, and a still earlier one is written."""

    def copy_tf(message: Message, problems: list[str]) -> None:  # to place the answers
        summary.note(*problems)
        if not problems:
            bag.write(message.topic, message.time, message.decode(), latched=message.topic == "/tf_static")

    def write(answer: Answer) -> None:
        job = responder.encode(answer, outputs_of(settings.stages)).job
        if summary.frames == 0 and not answer.problem:
            bag.write(f"{NAMESPACE}/label_info", job.arrival, responder.label_info(job.stamp), latched=True)
        for name, message in answer.messages.items():
            bag.write(name if name.startswith("/") else f"{NAMESPACE}/{name}", job.arrival, message)
        summary.count(answer)
        watch(summary)

    settings, early = inputs.settings, responder.can_overlap
    with closing(Relay()) as relay:
        for job in jobs(inputs, Inbox(settings, inputs.topics), copy_tf):
            work = partial(responder.perceive, responder.decode(job, settings))
            relay.wait(early=early)
            relay.begin(work, write, pressed=early)
        relay.finish()


def _wording(problem: str) -> str:
    return "".join(character for character in problem if not character.isdigit())
