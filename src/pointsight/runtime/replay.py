"""A recording in, a bag of answers out, with no frame dropped."""

import math
import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from pointsight.errors import PointsightError
from pointsight.io.bag_writer import BagWriter, check_output
from pointsight.io.messages.types import TF
from pointsight.io.recording import Recording, open_recording
from pointsight.io.topics import choose_points
from pointsight.runtime.health import Health
from pointsight.runtime.inbox import Inbox, Job
from pointsight.runtime.outputs import NAMESPACE
from pointsight.runtime.responder import Answer, Responder
from pointsight.runtime.settings import NODE_NAME, Settings

TF_TOPICS = ("/tf", "/tf_static")
MOST_PROBLEMS = 10  # /diagnostics in the output has every one


@dataclass
class Summary:
    topic: str
    expected: int | None
    bag: Path  # where the answers are, which is a folder of its own until the run ends
    device: str
    frames: int = 0  # answered
    failed: int = 0
    problems: list[str] = field(default_factory=list)
    boxes: Counter[str] = field(default_factory=Counter)
    latency_ms: Counter[int] = field(default_factory=Counter)  # frames that took each whole number of milliseconds
    seconds: float = 0.0

    def count(self, answer: Answer) -> None:
        if answer.problem:
            self.note(f"frame {self.frames + self.failed} of {self.topic}: {answer.problem}")
            self.failed += 1
        else:
            self.frames += 1
            self.boxes.update(answer.box_names)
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
    overwrite: bool = False,
    watch: Callable[[Summary], None] = lambda summary: None,
) -> Summary:
    """`watch` is called after each frame. If it raises, or Ctrl-C does, what was written so far is left readable."""
    with open_recording(source, split) as recording:
        topic = choose_points({name: topic.type for name, topic in recording.topics.items()}, settings.points)
        check_output(output, overwrite, [source])  # before the warm-up, which can take a while
        health = Health(f"{NAMESPACE}/{NODE_NAME}")
        responder = Responder(settings, health)
        with BagWriter(output, overwrite=overwrite, inputs=[source]) as bag:
            summary = Summary(topic, recording.topics[topic].count, bag.partial, health.device)
            start = time.perf_counter()
            for job in _jobs(recording, Inbox(settings), summary, bag):
                answer = responder.answer(job, settings)
                if summary.frames == 0 and not answer.problem:
                    bag.write(f"{NAMESPACE}/label_info", job.arrival, responder.label_info(job.stamp), latched=True)
                for name, message in answer.messages.items():
                    bag.write(name if name.startswith("/") else f"{NAMESPACE}/{name}", job.arrival, message)
                summary.count(answer)
                watch(summary)
            summary.problems += recording.losses
            if summary.frames == 0:
                causes = "; ".join(summary.problems) or f"{topic} has no messages"
                raise PointsightError(f"no frame of {source} could be answered: {causes}")
    summary.bag, summary.seconds = output, time.perf_counter() - start
    return summary


def _jobs(recording: Recording, inbox: Inbox, summary: Summary, bag: BagWriter) -> Iterator[Job]:
    """Feeds the inbox on the bag's clock. TF also goes to the output, to place the answers."""

    def ready(now: float) -> Iterator[Job]:
        while job := inbox.take(now):
            yield job

    tf_topics = [name for name, topic in recording.topics.items() if name in TF_TOPICS and topic.type == TF]
    for message in recording.messages([summary.topic, *tf_topics]):
        yield from ready(message.time)
        if message.topic == summary.topic:
            inbox.add_cloud(message.decode, message.time)
        else:
            static = message.topic == "/tf_static"
            problems = inbox.add_tf(message.decode, static=static)
            summary.note(*problems)
            if not problems:
                bag.write(message.topic, message.time, message.decode(), latched=static)
    yield from ready(math.inf)


def _wording(problem: str) -> str:
    return "".join(character for character in problem if not character.isdigit())
