"""A training run's record: in its folder, on standard error and on the project's page."""

import secrets
import sys
import time
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel

from prefloop.client.project import ProjectClient
from prefloop.client.transport import PrefloopError
from prefloop.formats.saving import save
from prefloop.schemas.common import Interval
from prefloop.schemas.runs import MOST_POINTS, Chart, Point, RunReport, RunState
from prefloop.training.errors import TrainingError

RECORD = "run.json"
REPORT_SECONDS, REPORT_AGAIN_SECONDS = 5, 120


class Record(BaseModel):
    id: str
    report: RunReport
    project: str | None = None
    judgements: list[str] = []
    basis: list[str] = []
    """Until it is done: all the judgements that counted when it began."""
    result: dict[str, Any] = {}


def record_in(folder: Path) -> Record | None:
    file = folder / RECORD
    return Record.model_validate_json(file.read_bytes()) if file.is_file() else None


def record_behind(model: Path) -> Record | None:
    """Of the run that wrote this model."""
    return record_in(model.resolve().parent) if model.exists() else None


def judgements_behind(model: Path) -> list[str]:
    record = record_behind(model)
    return record.judgements if record else []


def open_record(
    folder: Path, kind: str, settings: Mapping[str, Any], may_change: Collection[str] = ()
) -> Record:
    """A new record, or that of the same run in this folder, which is then resumed."""
    report = RunReport(kind=kind, settings=dict(settings))
    record = record_in(folder)
    held = [file for name in ("policy*", "reward", "checkpoint*") for file in folder.glob(name)]
    if record is None:
        if held:
            raise TrainingError(f"{held[0]} would be overwritten; choose another --out")
        return Record(id=f"{kind.split()[-1]}-{secrets.token_hex(3)}", report=report)
    if record.report.state == "failed" and not (
        record.report.progress or record.report.asks or held
    ):
        return Record(id=record.id, report=report, project=record.project)  # as after a typo
    before, now = ({"command": one.kind, **one.settings} for one in (record.report, report))
    for name, value in now.items():
        if name not in may_change and before.get(name) != value:
            raise TrainingError(
                f"{folder} holds a run whose {name.replace('_', '-')} is {before.get(name)!r}, "
                f"not {value!r}; repeat its command to resume it, or choose another --out"
            )
    if before != now:
        record.report.settings, record.report.state = report.settings, "stopped"
    return record


class Run:
    """Without a folder it writes and prints nothing, as befits all processes but the first."""

    def __init__(self, record: Record, folder: Path | None, project: ProjectClient | None) -> None:
        self.record, self.report = record, record.report
        self.was_done = record.report.state == "done"
        """Whether an earlier command finished it, so that this one has nothing to do."""
        self._folder, self._project = folder, project
        self._due, self._unsent_judgements = 0.0, True
        record.project = project.slug if project else record.project

    def __enter__(self) -> Self:
        self.report.state, self.report.message, self.was_done = "running", "Starting.", False
        self.say(f"Starting the run {self.record.id}.")
        self._publish()
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        if error is None:
            self.report.state, self.report.progress, self.report.asks = "done", 1, False
            self.record.basis = []
        elif isinstance(error, Exception):
            self.report.state, self.report.message = "failed", str(error)[:2000]
        else:
            self.report.state = "stopped"
            self.say("Stopped. The same command goes on from the last checkpoint, if there is one.")
        self._publish()

    def say(self, line: str) -> None:
        if self._folder:
            print(line, file=sys.stderr, flush=True)

    def advance(self, progress: float | None, message: str, state: RunState = "running") -> None:
        """As often as you like: it is passed on every few seconds."""
        report = self.report
        is_news, turned = message != report.message, state != report.state
        report.message, report.state = message, state
        if progress is not None:
            report.progress = min(progress, 1)
        if turned or time.monotonic() >= self._due:
            if is_news:
                self.say(f"[{report.progress:4.0%}] {message}")
            self._publish()

    def set_asking(self, asks: bool) -> None:
        """When none of a project's runs asks for more, its labellers are done."""
        if asks != self.report.asks:
            self.report.asks = asks
            self._publish()

    def conclude(self, message: str, **result: Any) -> None:
        self.report.message, self.record.result = message, result

    def warn(self, name: str, warning: str | None) -> None:
        """A warning stands until another of its name, or None, replaces it."""
        if warning is None:
            self.report.warnings.pop(name, None)
        elif self.report.warnings.get(name) != warning:
            self.report.warnings[name] = warning
            self.say(f"Warning: {warning}")

    def use(self, judgements: Iterable[str]) -> None:
        """The ids of all the judgements that have shaped this run."""
        self.record.judgements = list(dict.fromkeys(judgements))
        self._unsent_judgements = True

    def log(self, chart: Chart, x: float, values: Mapping[str, float | Interval]) -> None:
        """Points from `x` on are dropped: they came after the checkpoint of a resumed run."""
        drawn = next((one for one in self.report.charts if one.title == chart.title), None)
        if drawn is None:
            self.report.charts.append(drawn := chart.model_copy(deep=True))
        for name, value in values.items():
            line = [point for point in drawn.lines.get(name, []) if point.x < x]
            drawn.lines[name] = line if len(line) < MOST_POINTS else line[::2]
            drawn.lines[name].append(_point(chart, x, value))

    def _publish(self) -> None:
        self._due = time.monotonic() + REPORT_SECONDS
        if self._folder:
            self._folder.mkdir(parents=True, exist_ok=True)
            save([self.record.model_dump_json(exclude_none=True).encode()], self._folder / RECORD)
        if self._project:
            used = self.record.judgements if self._unsent_judgements else None
            try:
                self._project.report_run(self.record.id, self.report, used)
                self._unsent_judgements = False
            except PrefloopError as error:
                self._due += REPORT_AGAIN_SECONDS
                self.say(f"The project's page is behind, and training goes on: {error}")


def _point(chart: Chart, x: float, value: float | Interval) -> Point:
    if isinstance(value, Interval):
        return Point(x=x, y=value.value, interval=(value.low, value.high))
    if not abs(value) < 1e30:
        raise TrainingError(f"training diverged ({chart.title}: {value}); lower --learning-rate")
    return Point(x=x, y=value)
