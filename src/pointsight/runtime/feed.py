"""A recording's messages through an inbox, on the recording's clock, with no frame dropped."""

import math
from collections.abc import Callable, Iterator
from functools import partial

from pointsight.io.messages.types import TF
from pointsight.io.recording import Message, Recording
from pointsight.perception.frame import Frame
from pointsight.runtime.decoder import Decoder
from pointsight.runtime.inbox import Inbox, Job
from pointsight.runtime.inputs import INFO_OF, Inputs
from pointsight.runtime.settings import Settings

TF_TOPICS = ("/tf", "/tf_static")


def jobs(inputs: Inputs, inbox: Inbox, on_tf: Callable[[Message, list[str]], None] = lambda *_: None) -> Iterator[Job]:
    """`on_tf` is given each TF message, and what is wrong with it."""

    def ready(now: float) -> Iterator[Job]:
        while job := inbox.take(now):
            yield job

    recording = inputs.recording
    for role, topic in inputs.topics.items():  # a CameraInfo that was recorded late holds from the start
        if role in INFO_OF.values() and topic in inputs.cameras.first:
            inbox.add(role, partial(inputs.cameras.first.get, topic), 0)
    tf_topics = [name for name, topic in recording.topics.items() if name in TF_TOPICS and topic.type == TF]
    for message in recording.messages([*inputs.topics.values(), *tf_topics]):
        yield from ready(message.time)
        if message.topic in tf_topics:
            on_tf(message, inbox.add_tf(message.decode, static=message.topic == "/tf_static"))
        for role, topic in inputs.topics.items():
            if topic == message.topic:
                inbox.add(role, message.decode, message.time)
    yield from ready(math.inf)


def frames(recording: Recording, settings: Settings) -> Iterator[Frame]:
    """What `pointsight run` gives the pipeline. A frame that would fail raises its error."""
    inputs, decode = Inputs(recording, settings), Decoder(settings)
    return (decode(job) for job in jobs(inputs, Inbox(settings, inputs.topics)) if not job.skipped)
