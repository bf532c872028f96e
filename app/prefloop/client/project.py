"""One project, as a researcher works with it."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from os import PathLike
from pathlib import Path
from typing import Any, Literal, TypedDict, Unpack
from urllib.parse import quote

from prefloop.client.transport import OnJob, PrefloopError, Rows, Transport
from prefloop.feedback.comparison import Choice
from prefloop.formats.options import ExportFormat, Pairs, Split
from prefloop.formats.records import PromptRecord
from prefloop.formats.saving import save
from prefloop.schemas.accounts import Invitation, LabellerView, StudyView
from prefloop.schemas.corpus import JudgementView
from prefloop.schemas.fits import (
    FitView,
    Insights,
    Leaderboard,
    Learning,
    Method,
    PolicyView,
    Reward,
    Scored,
    Scores,
    SourceScore,
)
from prefloop.schemas.generation import GenerationReport
from prefloop.schemas.jobs import ImportReport, Job
from prefloop.schemas.labelling import MOST_REQUESTED, TaskState, TaskStates
from prefloop.schemas.live import Players, Playing, Shown
from prefloop.schemas.projects import Progress, ProjectView, Selection
from prefloop.schemas.quality import GoldView
from prefloop.schemas.runs import RunJudgements, RunReport, RunView

Chat = Sequence[Mapping[str, Any]]
SCORED_AT_ONCE = 500


class SettingsGiven(TypedDict, total=False):
    """The fields of prefloop.schemas.projects.ProjectSettings, as JSON."""

    title: str | None
    instructions: str
    selection: Selection
    labels_per_pair: int
    budget: int | None
    lease_seconds: float
    questions: Sequence[Mapping[str, Any]]
    criteria_weights: Mapping[str, float]
    beta: float
    embedding: str | None
    quota: int | None
    completion_code: str | None
    screened_out_code: str | None
    gold_share: float
    qualifying_tasks: int
    qualifying_accuracy: float


class ExportGiven(TypedDict, total=False):
    """The fields of prefloop.formats.options.ExportOptions, and the fit to use."""

    format: ExportFormat
    history: bool
    pairs: Pairs
    min_confidence: float
    split: Split
    test_share: float
    beta: float | None
    criterion: str
    media: bool
    fit: int | None


class SamplingGiven(TypedDict, total=False):
    """The fields of prefloop.schemas.generation.Sampling."""

    n: int
    max_tokens: int
    temperature: float | None
    top_p: float | None
    system: str
    variant: str | None
    limit: int | None


class JudgingGiven(TypedDict, total=False):
    """The fields of prefloop.schemas.generation.Judging."""

    name: str | None
    rubric: str
    max_tokens: int
    limit: int | None


class ProjectClient:
    def __init__(self, transport: Transport, slug: str) -> None:
        self.slug, self.path, self._rest = slug, f"/projects/{quote(slug, safe='')}", transport

    @property
    def url(self) -> str:
        """Of its service."""
        return self._rest.url

    def settings(self) -> ProjectView:
        return self._rest.one(ProjectView, "GET", self.path)

    def change(self, **settings: Unpack[SettingsGiven]) -> ProjectView:
        return self._rest.one(ProjectView, "PATCH", self.path, json=settings)

    def archive(self, archived: bool = True) -> ProjectView:
        return self._rest.one(ProjectView, "PATCH", self.path, json={"archived": archived})

    def delete(self) -> None:
        self._job("DELETE", "")

    def progress(self) -> Progress:
        return self._rest.one(Progress, "GET", f"{self.path}/progress")

    def import_files(
        self,
        *files: str | PathLike[str],
        dry_run: bool = False,
        format: str | None = None,
        encoding: str | None = None,
        columns: Mapping[str, str] | None = None,
        on_progress: OnJob | None = None,
    ) -> ImportReport:
        named = [f"{role}={column}" for role, column in (columns or {}).items()]
        params = {"dry_run": dry_run, "format": format, "encoding": encoding, "column": named}
        with ExitStack() as stack:
            parts = [
                ("files", (path.name, stack.enter_context(path.open("rb"))))
                for path in map(Path, files)
            ]
            job = self._job("POST", "/imports", on_progress, params=params, files=parts)
        return ImportReport.model_validate(job.result)

    def add(self, records: Iterable[Mapping[str, Any]]) -> ImportReport:
        """Import native lines: prompts with responses or scores, votes, or signals."""
        return ImportReport.model_validate(self._job("POST", "/records", json=list(records)).result)

    def generate(
        self,
        models: str | Iterable[str],
        *,
        on_progress: OnJob | None = None,
        **sampling: Unpack[SamplingGiven],
    ) -> GenerationReport:
        """Bring each prompt up to `n` responses from each model."""
        chosen = [models] if isinstance(models, str) else list(models)
        return self._ask_models("/generate", on_progress, models=chosen, **sampling)

    def judge(
        self, model: str, *, on_progress: OnJob | None = None, **judging: Unpack[JudgingGiven]
    ) -> GenerationReport:
        """Have a model score the responses that have no score of this name."""
        return self._ask_models("/judge", on_progress, model=model, **judging)

    def read_comments(
        self, model: str, *, max_tokens: int = 1024, on_progress: OnJob | None = None
    ) -> GenerationReport:
        """Have a model read the unread comments into critiques."""
        return self._ask_models("/read-comments", on_progress, model=model, max_tokens=max_tokens)

    def prompts(self, search: str | None = None) -> Rows[PromptRecord]:
        # Few at a time, since each brings its whole chat and all its responses.
        return self._rest.every(PromptRecord, f"{self.path}/prompts", search=search, limit=500)

    def judgements(
        self,
        *,
        prompt_id: str | None = None,
        labeller: str | None = None,
        kind: str | None = None,
        history: bool = False,
    ) -> Rows[JudgementView]:
        which = {"prompt_id": prompt_id, "labeller": labeller, "kind": kind, "history": history}
        return self._rest.every(JudgementView, f"{self.path}/judgements", **which)

    def export(self, to: str | PathLike[str], **options: Unpack[ExportGiven]) -> Path:
        """The file appears only when it is whole."""
        return save(self.export_bytes(**options), Path(to))

    def export_bytes(self, **options: Unpack[ExportGiven]) -> Iterator[bytes]:
        with self._rest.stream("GET", f"{self.path}/export", params=options) as reply:
            yield from reply.iter_bytes()

    def invite(
        self, name: str, *, quota: int | None = None, expires_in: float | None = None
    ) -> Invitation:
        labeller = {"name": name, "quota": quota, "expires_in": expires_in}
        return self._rest.one(Invitation, "POST", f"{self.path}/labellers", json=labeller)

    def open_study(self, places: int, *, open: bool = True) -> StudyView:
        study = {"places": places, "open": open}
        return self._rest.one(StudyView, "PUT", f"{self.path}/study", json=study)

    def labellers(self) -> Rows[LabellerView]:
        return self._rest.every(LabellerView, f"{self.path}/labellers")

    def work_sheet(self, to: str | PathLike[str]) -> Path:
        """Each labeller's work as CSV, for payment."""
        return save([self._rest.call("GET", f"{self.path}/work-sheet")], Path(to))

    def set_labeller(
        self, labeller: int | str, state: Literal["active", "paused", "excluded"]
    ) -> LabellerView:
        """By id or by name."""
        if isinstance(labeller, str):
            found = self._rest.every(LabellerView, f"{self.path}/labellers", name=labeller)
            if not found:
                raise PrefloopError(404, f"this project has no labeller {labeller!r}")
            labeller = found[0].id
        path = f"{self.path}/labellers/{labeller}"
        return self._rest.one(LabellerView, "PATCH", path, json={"state": state})

    def add_gold(
        self, prompt_id: str, responses: Sequence[str], kind: str = "comparison", **answer: Any
    ) -> GoldView:
        gold = {"prompt_id": prompt_id, "responses": responses, "kind": kind, "answer": answer}
        return self._rest.one(GoldView, "POST", f"{self.path}/gold", json=gold)

    def settle(
        self, prompt_id: str, a: str, b: str, winner: Choice, criterion: str | None = None
    ) -> None:
        ruling = {"prompt_id": prompt_id, "a": a, "b": b, "winner": winner, "criterion": criterion}
        self._rest.call("POST", f"{self.path}/rulings", json=ruling)

    def request_tasks(self, tasks: Sequence[Mapping[str, Any]]) -> Rows[TaskState]:
        """Queue tasks of `prompt_id`, `responses` and `kind`. Ask again to see how they stand."""
        states = Rows[TaskState]()
        for start in range(0, len(tasks), MOST_REQUESTED):
            asked = {"tasks": tasks[start : start + MOST_REQUESTED]}
            states += self._rest.one(TaskStates, "PUT", f"{self.path}/tasks", json=asked).items
        return states

    def show_scenes(self, scenes: Sequence[Shown]) -> list[Playing]:
        """Give labellers who play their scenes, and wait a little for their next moves."""
        shown = {"scenes": [one.model_dump() for one in scenes]}
        return self._rest.one(Players, "PUT", f"{self.path}/scenes", json=shown).items

    def runs(self) -> Rows[RunView]:
        return self._rest.every(RunView, f"{self.path}/runs")

    def report_run(
        self, run_id: str, report: RunReport, judgements: Iterable[str] | None = None
    ) -> None:
        path = f"{self.path}/runs/{quote(run_id, safe='')}"
        self._rest.call("PUT", path, json=report.model_dump(mode="json", exclude_none=True))
        if judgements is not None:
            self._rest.call("PUT", f"{path}/judgements", json={"ids": list(judgements)})

    def run_judgements(self, run_id: str) -> list[str]:
        """The ids of the judgements that a run has trained on."""
        path = f"{self.path}/runs/{quote(run_id, safe='')}/judgements"
        return self._rest.one(RunJudgements, "GET", path).ids

    def fit(self, *, plain: bool = False) -> FitView:
        """Fit everything that the project holds now."""
        made = (self._job("POST", "/fits", json={"plain": plain}).result or {})["fit"]
        return self._rest.one(FitView, "GET", f"{self.path}/fits/{made}")

    def latest_fit(self) -> FitView:
        return self._rest.one(FitView, "GET", f"{self.path}/fits/latest")

    def fits(self) -> Rows[FitView]:
        return self._rest.every(FitView, f"{self.path}/fits")

    def pin(self, fit: int, pinned: bool = True) -> FitView:
        return self._rest.one(FitView, "PATCH", f"{self.path}/fits/{fit}", json={"pinned": pinned})

    def rewards(
        self, *, prompt_id: str | None = None, source: str | None = None, fit: int | None = None
    ) -> Rows[Reward]:
        """All from one fit, however many pages they take."""
        which = {"prompt_id": prompt_id, "source": source, "fit": fit or self.latest_fit().id}
        return self._rest.every(Reward, f"{self.path}/rewards", **which)

    def policy(
        self,
        prompt_id: str,
        method: Method = "rlhf",
        *,
        beta: float | None = None,
        fit: int | None = None,
    ) -> PolicyView:
        params = {"prompt_id": prompt_id, "method": method, "beta": beta, "fit": fit}
        return self._rest.one(PolicyView, "GET", f"{self.path}/policy", params=params)

    def leaderboard(self, *, fit: int | None = None) -> Rows[SourceScore]:
        path = f"{self.path}/leaderboard"
        return Rows(self._rest.one(Leaderboard, "GET", path, params={"fit": fit}).items)

    def insights(self, *, fit: int | None = None) -> Insights:
        return self._rest.one(Insights, "GET", f"{self.path}/insights", params={"fit": fit})

    def learning(self) -> Learning:
        return self._rest.one(Learning, "GET", f"{self.path}/learning")

    def score(
        self, prompt: str | Chat, responses: Sequence[str], *, fit: int | None = None
    ) -> Rows[Scored]:
        return Rows(self._scores([{"prompt": prompt, "responses": responses}], fit))

    def best_of(
        self, prompt: str | Chat, responses: Sequence[str], *, fit: int | None = None
    ) -> str:
        scored = zip(responses, self.score(prompt, responses, fit=fit), strict=True)
        return next(response for response, score in scored if score.best)

    def reward_function(self, fit: int | None = None) -> Callable[..., list[float]]:
        """For `reward_funcs` of TRL's online trainers. Pin and name a fit to hold it still."""

        def prefloop_reward(
            prompts: Sequence[str | Chat], completions: Sequence[str | Chat], **_: object
        ) -> list[float]:
            texts = [
                one if isinstance(one, str) else one[-1].get("content") or "" for one in completions
            ]
            items = [{"prompt": p, "responses": [t]} for p, t in zip(prompts, texts, strict=True)]
            version = fit or self.latest_fit().id
            return [
                score.reward
                for start in range(0, len(items), SCORED_AT_ONCE)
                for score in self._scores(items[start : start + SCORED_AT_ONCE], version)
            ]

        return prefloop_reward

    def _scores(self, items: Sequence[Mapping[str, Any]], fit: int | None) -> list[Scored]:
        asked = {"json": {"items": items}, "params": {"fit": fit}}
        return self._rest.one(Scores, "POST", f"{self.path}/score", **asked).items

    def _ask_models(self, path: str, on_progress: OnJob | None, **body: object) -> GenerationReport:
        return GenerationReport.model_validate(
            self._job("POST", path, on_progress, json=body).result
        )

    def _job(self, method: str, path: str, on_progress: OnJob | None = None, **content: Any) -> Job:
        return self._rest.wait(
            self._rest.one(Job, method, self.path + path, **content), on_progress
        )
