"""Runs environments for the labellers who play, on a thread beside the training."""

import logging
import threading
from collections import OrderedDict
from collections.abc import Callable

from prefloop.agents.environments import Env, make_env
from prefloop.agents.playing import Part, Try
from prefloop.agents.video import jpeg_url, picture
from prefloop.client.project import ProjectClient
from prefloop.client.transport import PrefloopError
from prefloop.schemas.live import Playing, Scene, Shown

MOST_AT_ONCE = 32

log = logging.getLogger(__name__)


class Stage:
    """`part_of` gives what a prompt's task asks for, or None if it is none of this run's."""

    def __init__(self, project: ProjectClient, part_of: Callable[[str], Part | None]) -> None:
        self._project, self._part_of = project, part_of
        self._tries = OrderedDict[str, tuple[Env, Try | None]]()
        self._last: tuple[object, Scene] = None, Scene()
        self._closing = threading.Event()
        threading.Thread(target=self._serve, daemon=True).start()

    def close(self) -> None:
        self._closing.set()

    def _serve(self) -> None:
        shown: list[Shown] = []
        while not self._closing.is_set():
            try:
                players = self._project.show_scenes(shown)
            except PrefloopError:
                shown = []
                self._closing.wait(1)
            else:
                shown = [
                    Shown(assignment=one.assignment, turn=one.turn, scene=self._scene(one))
                    for one in players[:MOST_AT_ONCE]
                ]

    def _scene(self, player: Playing) -> Scene:
        part = self._part_of(player.prompt_id)
        if part is None:
            return Scene(trouble="This task belongs to a run that has stopped. Skip it.")
        asked = (player.assignment, player.moment, player.moves, player.done)
        try:
            # A page asks again for a scene that was slow to come.
            if asked != self._last[0]:
                self._last = asked, self._play(player, part)
            return self._last[1]
        except Exception:  # one environment's fault must not stop everyone's play
            log.exception("The environment failed during live play")
            return Scene(trouble="The environment failed. Try again, or skip this task.")

    def _play(self, player: Playing, part: Part) -> Scene:
        is_known = player.assignment in self._tries
        env, attempt = self._tries.pop(player.assignment) if is_known else self._spare(part)
        goes_on = attempt and attempt.moves == player.moves[: len(attempt.moves)]
        if not (attempt and goes_on and attempt.moment == player.moment):
            attempt = Try(env, part, player.moment)
        for move in player.moves[len(attempt.moves) :]:
            if not attempt.over:
                attempt.move(move)
        scene = Scene(frame=jpeg_url(picture(env)), controls=attempt.keyboard.controls)
        if attempt.moves and (attempt.over or player.done):
            scene.text = attempt.text()
        self._tries[player.assignment] = env, None if scene.text else attempt
        return scene

    def _spare(self, part: Part) -> tuple[Env, None]:
        if len(self._tries) < MOST_AT_ONCE:
            return make_env(part.env, drawn=True), None
        return self._tries.popitem(last=False)[1][0], None
