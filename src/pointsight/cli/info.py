"""`pointsight info`."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from statistics import median
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from pointsight.cli.console import console
from pointsight.cli.options import Config, Overrides, Preset
from pointsight.errors import PointsightError

if TYPE_CHECKING:
    from pointsight.io.recording import Recording
    from pointsight.runtime.inputs import Inputs
    from pointsight.runtime.survey import Survey


def info(
    source: Annotated[Path, Argument(metavar="INPUT", help="A bag, a data set, a folder of scans, or one scan.")],
    preset: Preset = "street",
    config: Config = None,
    overrides: Overrides = None,
    split: Annotated[str | None, Option(help="Part of a data set, such as val or 0003.")] = None,
    frames: Annotated[int, Option(min=1, help="How many clouds to check, from the start.")] = 200,
) -> None:
    """Say what a recording holds, what a run would use, and what would stop it."""
    from pointsight.io.recording import open_recording
    from pointsight.runtime.inputs import Inputs
    from pointsight.runtime.settings import load_settings
    from pointsight.runtime.survey import Survey

    settings = load_settings(preset, config, overrides or ())
    with open_recording(source, split) as recording:
        _show(_contents(recording))
        survey = None
        try:
            inputs = Inputs(recording, settings)
            survey = Survey(inputs.sensor)
            survey.read(inputs, frames)
            _show(_findings(survey, inputs))
            if not survey.usable:
                raise PointsightError(next(iter(survey.faults), f"{survey.topic} has no messages"))
            verdict = "ready to run"
        except PointsightError as error:
            verdict = f"a run would stop: {error}"
        _show([*(("Lost", loss) for loss in recording.losses), ("Verdict", verdict)])
    if survey and survey.frames and not survey.decoded:
        raise PointsightError(next(iter(survey.faults)))


def _show(lines: Iterable[tuple[str, str]]) -> None:
    for title, text in lines:
        console.print(f"{title + ':' * bool(title):<10}{''.join(c if c.isprintable() else '?' for c in text)}")


def _contents(recording: "Recording") -> Iterator[tuple[str, str]]:
    dataset, topics = recording.dataset, list(recording.topics.values())
    yield "Input", f"{recording.path} ({dataset.layout if dataset else 'bag'})"
    if dataset and dataset.label_names:
        yield "Classes", ", ".join(dataset.label_names)
    names, types = (max((len(getattr(topic, part)) for topic in topics), default=0) for part in ("name", "type"))
    for row, topic in enumerate(topics):
        count = "" if topic.count is None else f"{topic.count:>8,}"
        yield "" if row else "Topics", f"{topic.name:<{names}}  {topic.type:<{types}}{count}".rstrip()


def _findings(survey: "Survey", inputs: "Inputs") -> Iterator[tuple[str, str]]:
    settings = inputs.settings
    yield (
        "Uses",
        f"{survey.topic}, in the frame '{survey.frame_id}'; {survey.usable} of {survey.frames} clouds read are usable",
    )
    yield from (("", f"{topic} as `{role}`") for role, topic in inputs.topics.items() if topic != survey.topic)
    if survey.usable:
        shape = f", organised in {survey.rows} rows" * (survey.rows > 1)
        fields = f"; fields {' '.join(survey.fields)}" if survey.fields else ", from depth"
        yield "Points", f"{survey.points // survey.usable:,} valid in a cloud{shape}{fields}"
        yield "", "with intensity" if survey.intensity else "no intensity, which is not needed"
        if survey.sweep_seconds is None:
            yield "", "no usable time for each point, so motion within a sweep is not undone"
        else:
            yield "", f"times span {1e3 * survey.sweep_seconds:.0f} ms, so motion within a sweep is undone"
        if survey.steps:
            yield "Rate", f"{1e3 / max(median(survey.steps.elements()), 1):.1f} Hz"
        else:
            yield "Rate", "no consecutive sweeps, so there is no flow or velocity"
        base, odom, sensor = settings.base_frame, settings.odom_frame, survey.frame_id
        if base and survey.tf.connects(base, sensor):
            yield "TF", f"up comes from '{base}'"
        else:
            yield "TF", f"none from '{sensor}' to '{base}' (`base_frame`), so the ground is found in the data"
        if survey.tf.newest(odom, sensor) is not None:
            yield "", f"the sensor's motion comes from '{odom}'"
        else:
            yield "", f"none moving from '{sensor}' to '{odom}' (`odom_frame`), so motion comes from the scans"
    for title, counts in (("Fault", survey.faults), ("Warning", survey.oddities)):
        yield from ((title, text + f" ({count} times)" * (count > 1)) for text, count in counts.items())
