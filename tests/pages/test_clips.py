"""The pages on which people watch clips and teach an agent."""

import io
import os
import wave

import pytest
from playwright.sync_api import expect

from prefloop import media_url
from prefloop.agents.playing import Part
from prefloop.agents.stage import Stage
from tests.agents.worlds import Classroom, idle
from tests.support.browsing import answer_by_key, shown_task, violations
from tests.support.corpus import picture
from tests.support.service import eventually

TIMES = "[...document.querySelectorAll('.task video')].map((video) => video.currentTime)"


@pytest.fixture
def sit(sqlite_service, open_page, tmp_path):
    """Opens a task of a kind. Returns the page, and a function that gives the stored judgement."""
    stages = []

    def sit_(kind, tasks=1, staged=True, **options):
        room = Classroom(sqlite_service, tmp_path, [{"kind": kind, **options}], filmed=True)
        room.ask(tasks)

        def part_of(prompt):
            clips = room.desk.tasks[prompt].clips
            if clips:
                return Part("Pendulum-v1", clips[0].episode.seed, clips[0])
            return Part("Pendulum-v1", 1, None, idle if kind == "intervention" else None, 50)

        room.open_stage = lambda: stages.append(Stage(room.project, part_of))
        if staged and room.project.settings().questions[0].is_live:
            room.open_stage()
        room.stored = lambda: eventually(room.desk.judgements)[0]
        page = open_page(room.project.invite("simulated").url)
        shown_task(page)
        if page.locator("video").count():
            page.wait_for_function(f"() => {TIMES}.every((time) => time > 0)")
        return page, room

    yield sit_
    for stage in stages:
        stage.close()


def look(page, name):
    assert violations(page) == []
    if folder := os.environ.get("SCREENSHOTS"):
        page.screenshot(path=f"{folder}/{name}.png")


def scrub(page, share):
    page.get_by_label("Position").fill(str(share))
    page.locator("#stage").focus()


def scripts(page):
    names = page.evaluate("performance.getEntriesByType('resource').map(({ name }) => name)")
    return {name.rpartition("/")[2] for name in names if name.endswith(".js")}


def test_two_clips_play_in_step_and_the_next_are_loaded_ahead(sit):
    page, room = sit("comparison", tasks=2)
    left, right = page.evaluate(TIMES)
    assert left == pytest.approx(right, abs=0.15)
    scrub(page, 0.5)
    assert page.evaluate(TIMES) == pytest.approx([1, 1], abs=0.01)
    page.get_by_label("Speed").select_option("0.5")
    page.locator("#stage").focus()
    look(page, "comparison")
    page.keyboard.press("Space")
    page.wait_for_function(f"() => {TIMES}.every((time) => time > 1.05)")

    page.wait_for_function(f"() => {TIMES}.every((time) => time > 0.1 && time < 0.9)")  # it loops

    fetched = "performance.getEntriesByType('resource').filter(({ name }) => name.endsWith('.mp4'))"
    page.wait_for_function(f"() => new Set({fetched}.map(({{ name }}) => name)).size === 4")
    left = page.locator(".candidate .prose").first.inner_text().split()[1]
    answer_by_key(page, "1")
    assert (room.stored().responses[0], room.stored().verdict.choice) == (left, "a")
    assert page.locator("video").first.evaluate("(video) => video.playbackRate") == 0.5
    assert scripts(page) == {"label.js", "outbox.js", "task.js", "player.js"}


@pytest.mark.parametrize(
    ("kind", "options", "keys", "verdict"),
    [
        ("ranking", {"size": 3}, "312", {"ranks": (2, 3, 1)}),
        ("best", {"size": 3}, "2", {"best": 1}),
        ("good_bad", {"span": "episode"}, "g", {"good": True}),
        ("rating", {"span": "step", "labels": {"unsafe": -3, "fine": 1}}, "1", {"value": -3}),
    ],
)
def test_clips_are_judged_as_texts_are(sit, kind, options, keys, verdict):
    page, room = sit(kind, **options)
    look(page, kind)
    answer_by_key(page, *keys)
    assert verdict.items() <= room.stored().verdict.model_dump().items()


def test_a_curve_is_drawn_by_pointer_and_by_key(sit):
    page, room = sit("sketch")
    box = page.locator(".strip").bounding_box()
    page.mouse.move(box["x"] + 3, box["y"] + box["height"] - 2)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + 2, steps=3)
    page.mouse.up()
    scrub(page, 0.9)
    page.keyboard.down("5")
    shown_task(page)
    page.keyboard.up("5")
    look(page, "sketch")
    answer_by_key(page, "Control+Enter")
    curve = room.stored().verdict.curve
    assert list(curve[:13]) == sorted(curve[:13])
    assert (curve[0] < 0.1, curve[12] > 0.9, curve[15], curve[22]) == (True, True, None, 0.5)
    assert "sketch.js" in scripts(page)


def test_moments_are_marked(sit):
    page, room = sit("marks")
    for share, key in ((0.2, "ArrowUp"), (0.5, "ArrowUp"), (0.5, "Backspace"), (0.75, "ArrowDown")):
        scrub(page, share)
        page.keyboard.press(key)
    look(page, "marks")
    answer_by_key(page, "Control+Enter")
    marks = [(round(mark.moment, 2), mark.progress) for mark in room.stored().verdict.marks]
    assert marks == [(0.2, True), (0.75, False)]


def test_a_remark_keeps_its_words_and_its_moment(sit):
    page, room = sit("remark")
    scrub(page, 0.4)
    page.keyboard.press("c")
    page.keyboard.type("It <b>falls</b> here")
    look(page, "remark")
    answer_by_key(page, "Control+Enter")
    assert room.stored().comment == "It <b>falls</b> here"
    assert room.stored().verdict.moment == pytest.approx(0.4)


def test_features_are_weighed(sit):
    page, room = sit("weights")
    page.get_by_role("slider", name="height of the tip", exact=True).fill("2.5")
    look(page, "weights")
    answer_by_key(page, "Control+Enter")
    told = {name: weight for name, weight in room.stored().verdict.weights.items() if weight}
    assert told == {"height of the tip": 2.5}


def play(page, key, seconds=0.6):
    page.keyboard.down(key)
    page.wait_for_timeout(1000 * seconds)
    page.keyboard.up(key)


def test_a_demonstration_waits_for_the_trainer_and_is_played_by_keyboard(sit):
    page, room = sit("demonstration", staged=False, live=True)
    expect(page.get_by_text("Waiting for the trainer")).to_be_visible()
    room.open_stage()
    page.get_by_role("button", name="Start").click()
    play(page, "ArrowRight")
    play(page, "ArrowLeft")
    look(page, "demonstration")
    answer_by_key(page, "Control+Enter")
    torques = room.desk.clips[room.stored().responses[0]].actions.ravel().tolist()
    assert torques.index(2) < torques.index(-2)


def test_a_clip_is_done_again_from_one_of_its_states(sit):
    page, room = sit("correction", live=True)
    scrub(page, 0.8)
    page.get_by_role("button", name="Redo from here").click()
    page.keyboard.down("ArrowLeft")
    expect(page.get_by_text("Over. Send it")).to_be_visible()
    look(page, "correction")
    answer_by_key(page, "Control+Enter")
    original, redone = (room.desk.clips[name] for name in room.stored().responses)
    assert (redone.start, redone.length) == (original.start + 40, 10)
    assert (redone.observations[0] == original.observations[40]).all()
    assert redone.actions[-1] == -2


def test_the_controls_are_taken_from_the_agent(sit):
    page, room = sit("intervention")
    page.get_by_role("button", name="Start").click()
    page.wait_for_timeout(400)
    play(page, "ArrowRight")
    look(page, "intervention")
    answer_by_key(page, "Control+Enter")
    name = room.stored().responses[0]
    (rival,), played = room.desk.rivals[name], room.desk.clips[name]
    assert (played.actions[rival.start], rival.actions[0]) == (2, 0)


def test_pictures_and_sound_are_shown_to_labellers_and_researchers(sqlite_service, open_page):
    sound = io.BytesIO()
    with wave.open(sound, "wb") as written:
        written.setparams((1, 1, 8000, 0, "NONE", ""))
        written.writeframes(bytes(range(100, 160)) * 200)
    shown = [{"id": colour, "media": media_url(picture(colour))} for colour in ("red", "blue")]
    asked = {"id": "q", "prompt": "Which fits?", "media": media_url(sound.getvalue())}
    project = sqlite_service.project([asked | {"responses": shown}])
    researcher = sqlite_service.client.invite_user(project.slug, projects=[project.slug])
    desk, staff = open_page(project.invite("simulated").url), open_page(researcher.url)
    staff.goto(f"{sqlite_service.url}{project.path}/prompt?prompt_id=q")
    for name, page in (("pictures", desk), ("prompt", staff)):
        widths = "[...document.querySelectorAll('img.media')].map((one) => one.naturalWidth)"
        page.wait_for_function(f"() => {widths}.join() === '320,320'")
        page.wait_for_function("() => document.querySelector('audio').duration === 1.5")
        look(page, name)
