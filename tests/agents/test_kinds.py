"""Each kind goes from a simulated labeller through the service into the learned reward."""

import json

import pytest

from prefloop.agents.desk import Desk
from prefloop.agents.evidence import Reader
from prefloop.agents.fitting import Fitter
from prefloop.agents.hints import read_hints
from prefloop.agents.oracle import PRAISE
from prefloop.agents.reward import Ensemble
from prefloop.feedback.registry import QUESTIONS
from tests.agents.worlds import Classroom

ALONE = {
    "comparison": ({}, 20),
    "ranking": ({}, 8),
    "best": ({}, 15),
    "good_bad": ({}, 30),
    "rating": ({}, 20),
    "rating of episodes": ({"span": "episode"}, 18),
    "rating of steps": ({"span": "step", "labels": {"awful": -5, "fair": 0, "fine": 1}}, 40),
    "sketch": ({}, 6),
    "marks": ({}, 12),
    "demonstration": ({"live": True}, 3),
    "correction": ({"live": True}, 25),
    "intervention": ({}, 6),
    "weights": ({}, 1),
}


def test_no_kind_goes_untested():
    assert {name.split()[0] for name in ALONE} | {"remark"} == QUESTIONS.keys()


@pytest.mark.parametrize("name", ALONE)
def test_one_kind_alone_moves_the_reward_toward_the_truth(sqlite_service, tmp_path, name):
    options, answers = ALONE[name]
    room = Classroom(sqlite_service, tmp_path, [{"kind": name.split()[0], **options}])
    before, after = room.agreement(), room.teach(answers)
    assert before < 0.5
    assert after > (0.55 if name in ("demonstration", "intervention") else 0.7)


def test_remarks_teach_once_a_model_has_read_them(sqlite_service, tmp_path, mock, offer):
    def read(request):
        praised = PRAISE in request["messages"][0]["content"]
        return json.dumps({"A": "praised" if praised else "criticised"})

    mock.answer = read
    offer(sqlite_service, mock.url, mock.model)
    room = Classroom(sqlite_service, tmp_path, [{"kind": "remark"}], reader=mock.model)
    assert room.teach(25) > 0.75
    remarks, critiques = (room.project.judgements(kind=kind) for kind in ("remark", "critique"))
    assert sorted(one.moment for one in remarks) == sorted(one.moment for one in critiques)


def test_unread_comments_are_kept_and_warned_of(sqlite_service, tmp_path):
    room = Classroom(sqlite_service, tmp_path, [{"kind": "remark"}])
    room.teach(2)
    assert not room.teacher.has_learned
    assert "--reader" in room.run.report.warnings["comments"]


def test_comparisons_overrule_a_wrong_proxy(sqlite_service, tmp_path):
    asked = [{"kind": "weights", "until": 1}, {"kind": "comparison", "after": 1}]
    room = Classroom(sqlite_service, tmp_path, asked)
    assert room.teach(1, lambda _: {"weights": {"height of the tip": -3}}) < 0.25
    room.teach(15)
    assert room.teach(20) > 0.7
    assert room.teacher.trust["weights on features"] == 0


def test_a_useless_signal_does_no_harm(sqlite_service, tmp_path):
    plain, filmed = (
        Classroom(sqlite_service, tmp_path / str(face), [{"kind": "comparison"}], face=face)
        for face in (None, 0.0)
    )
    assert filmed.teach(20) == pytest.approx(plain.teach(20), abs=0.02)
    assert filmed.teacher.trust == {"signals": 0}


@pytest.mark.parametrize("face", [0.9, -0.9], ids=["smile", "frown"])
def test_what_a_face_means_is_learned_from_the_answers(sqlite_service, tmp_path, face):
    room = Classroom(sqlite_service, tmp_path, [{"kind": "comparison"}], face=face)
    room.teach(40)
    assert room.teacher.trust["signals"] > 0.5

    judgements, teacher = room.desk.judgements(), room.teacher
    reader = Reader(room.desk.clips, {}, room.episodes, 50, 0.99)
    answers = [found for one in judgements for found in reader.read(one)]
    from_face = read_hints(judgements, answers, reader, room.features, []).observed
    teacher.ensemble = Ensemble(teacher.ensemble.inputs, 4)
    Fitter(teacher.ensemble, 0).fit(from_face, 100, room.rng)
    assert room.agreement() > 0.75


def test_kinds_follow_the_projects_stages_and_shares(sqlite_service, tmp_path):
    asked = [
        {"kind": "demonstration", "live": True, "until": 2},
        {"kind": "comparison", "after": 2, "share": 3, "comment": True},
        {"kind": "sketch", "after": 2},
    ]
    room = Classroom(sqlite_service, tmp_path, asked)
    assert room.teach(10) > 0.7
    kinds = [one.kind for one in reversed(room.project.judgements())]
    assert kinds[:2] == ["demonstration"] * 2
    assert (kinds.count("comparison"), kinds.count("sketch")) == (6, 2)


def test_an_excluded_labellers_answers_are_unlearned(sqlite_service, tmp_path):
    room = Classroom(sqlite_service, tmp_path, [{"kind": "comparison"}])
    room.ask(20)
    contrary = sqlite_service.labeller(room.project)

    def wrongly(task):
        a, b = (room.desk.clips[one["text"].split()[1]] for one in task["candidates"])
        return {"choice": "a" if room.truth.of_clip(a).sum() < room.truth.of_clip(b).sum() else "b"}

    contrary.label(wrongly, 20)
    assert room.learn() < 0.3
    room.project.set_labeller(contrary.id, "excluded")
    assert room.teach(25) > 0.7


def test_a_project_is_exported_again_only_after_a_change(sqlite_service, monkeypatch):
    project, exports = sqlite_service.project(), []
    monkeypatch.setattr("prefloop.agents.desk.project_bundles", lambda _: exports.append(1) or [])
    desk = Desk(project, "run", "Pendulum-v1", "", None)
    for count in (1, 2):
        project.add([{"id": f"p{count}", "prompt": "?", "responses": []}])
        project.fit()
        desk.judgements()
        desk.judgements()
        assert len(exports) == count


@pytest.mark.parametrize(
    "text",
    [
        "Just words",
        "[]",
        pytest.param("[" * 100_000, id="deep"),
        '{"env":"Pendulum-v1","seed":1,"start":0,"length":2,"actions":[[9],[0]],"instead":[]}',
        '{"env":"Pendulum-v1","seed":1,"start":5,"length":1,"actions":[[0]],"instead":[]}',
        '{"env":"Pendulum-v1","seed":1,"start":0,"length":1,"actions":[[0]],"instead":[3]}',
        '{"env":"Pendulum-v1","seed":-1,"start":0,"length":1,"actions":[{}],"instead":[]}',
    ],
)
def test_a_played_answer_that_is_no_episode_is_left_out(sqlite_service, tmp_path, text):
    room = Classroom(sqlite_service, tmp_path, [{"kind": "intervention"}])
    room.teach(1, lambda _: {"text": text})
    assert "unreadable" in room.run.report.warnings


def test_every_kind_comes_back_from_an_export(postgresql_service, tmp_path):
    live = {"demonstration": {"live": True}, "correction": {"live": True}}
    questions = [{"kind": k, **live.get(k, {})} for k in QUESTIONS]
    room = Classroom(postgresql_service, tmp_path, questions, face=1)
    room.teach(len(QUESTIONS))
    exported = room.project.export(tmp_path / "all.jsonl")
    copy = postgresql_service.project()
    copy.import_files(exported)
    desk = Desk(copy, "another", "Pendulum-v1", "", None)
    assert desk.judgements() == room.desk.judgements()
    assert {one.verdict.kind for one in desk.judgements()} == {*QUESTIONS, "signal"}
    assert room.project.fit().judgements == len(desk.judgements())
