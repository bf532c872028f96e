"""A run's side of its project: the tasks that it has set, and the clips and judgements there."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from prefloop.agents.environments import clip_from, make_env
from prefloop.agents.episodes import Clip
from prefloop.agents.playing import read_played
from prefloop.agents.video import Camera, frames_per_second
from prefloop.client.project import ProjectClient
from prefloop.formats.bundles import Bundle
from prefloop.formats.exports.evidence import counted
from prefloop.formats.media import media_url
from prefloop.formats.records import WRITTEN, JudgementRecord, ResponseRecord
from prefloop.training.reading import project_bundles

TASKS_AT_ONCE = 50
LEAST_QUEUED, QUEUED_EACH = 12, 4


@dataclass(frozen=True)
class Task:
    kind: str
    clips: Sequence[Clip]
    sources: Sequence[str] = ()


@dataclass
class Desk:
    """Each task is a prompt of its own, marked with the run, so a resumed run finds them all."""

    project: ProjectClient
    run: str
    env: str
    goal: str
    camera: Camera | None
    """None where no person will look."""
    tasks: dict[str, Task] = field(default_factory=dict)  # by prompt
    clips: dict[str, Clip] = field(default_factory=dict)  # by response
    rivals: dict[str, list[Clip]] = field(default_factory=dict)
    unreadable: set[str] = field(default_factory=set)
    pending: list[str] = field(default_factory=list)
    queued: int = 0
    answers: int = 0
    _settled: dict[str, int] = field(default_factory=dict)
    _exported: list[Bundle] = field(default_factory=list)
    _revision: int | None = None  # of that export

    def __post_init__(self) -> None:
        self._env = make_env(self.env)
        self._fps = frames_per_second(self._env)

    def room(self, answers: int) -> int:
        """For tasks toward so many answers. People get few at a time, so that those are fresh."""
        room = answers - self.answers
        if self.camera:
            present = self.project.progress().active_labellers
            room = min(room, max(LEAST_QUEUED, QUEUED_EACH * present))
        return max(room - len(self.pending), 0)

    def ask(self, tasks: Sequence[Task]) -> None:
        size = 4 if self.camera else TASKS_AT_ONCE  # people start while the rest are filmed
        for start in range(0, len(tasks), size):
            numbered = enumerate(tasks[start : start + size], len(self.tasks) + 1)
            new = {f"{self.run}-{number}": task for number, task in numbered}
            self.project.add(self._line(key, task) for key, task in new.items())
            self.tasks |= new
            self.clips |= {clip.name: clip for task in new.values() for clip in task.clips}
            self.poll()

    def poll(self) -> None:
        """Queue what is not queued yet, and count the answers."""
        keys = [key for key in self.tasks if key not in self._settled]
        requests = [
            {"prompt_id": key, "kind": task.kind, "responses": [c.name for c in task.clips]}
            for key, task in zip(keys, map(self.tasks.__getitem__, keys), strict=True)
        ]
        states = dict(zip(keys, self.project.request_tasks(requests), strict=True))
        self._settled |= {key: state.answers for key, state in states.items() if not state.pending}
        self.pending = [key for key, state in states.items() if state.pending]
        self.queued = sum(state.queued for state in states.values())
        self.answers = sum(self._settled.values()) + sum(states[k].answers for k in self.pending)

    def judgements(self) -> list[JudgementRecord]:
        """All that count and are about this environment's clips, whichever run asked for them."""
        bundles = self._bundles()
        self._settled.clear()  # an exclusion or a change of mind alters them too
        for bundle in bundles:
            for response in bundle.prompt.responses:
                if response.id not in self.clips and response.id not in self.unreadable:
                    self._read(response)
            self._adopt(bundle)
        return [
            judgement
            for bundle in bundles
            for judgement in counted(bundle.judgements, "")
            if all(name in self.clips for name in judgement.responses)
        ]

    def _bundles(self) -> list[Bundle]:
        """Exported again only after a change."""
        if (revision := self.project.progress().revision) != self._revision:
            self._exported, self._revision = project_bundles(self.project), revision
        return self._exported

    def _read(self, response: ResponseRecord) -> None:
        recipe = (response.model_extra or {}).get("clip")
        try:
            if isinstance(recipe, Mapping) and recipe.get("env") == self.env:
                self.clips[response.id] = clip_from(self._env, recipe)
            elif response.source == WRITTEN and response.text:
                played = read_played(self._env, self.env, response.text)
                self.clips[response.id], self.rivals[response.id] = played
        except ValueError:
            self.unreadable.add(response.id)

    def _adopt(self, bundle: Bundle) -> None:
        prompt, mark = bundle.prompt, bundle.prompt.model_extra or {}
        if mark.get("run") == self.run and prompt.id not in self.tasks:
            shown = [one for one in prompt.responses if one.source != WRITTEN]
            sources = [one.source for one in shown if one.source]
            clips = [self.clips[one.id] for one in shown]
            self.tasks[prompt.id] = Task(str(mark["asks"]), clips, sources)

    def _line(self, key: str, task: Task) -> dict[str, Any]:
        responses = [
            {
                "id": clip.name,
                "text": f"Clip {clip.name}",
                "source": task.sources[at] if task.sources else None,
                "media": media_url(self.camera.film(clip)) if self.camera else None,
                "clip": clip.recipe(self.env) | {"fps": self._fps},
            }
            for at, clip in enumerate(task.clips)
        ]
        mark = {"run": self.run, "asks": task.kind}
        return {"id": key, "prompt": self.goal, "responses": responses, **mark}
