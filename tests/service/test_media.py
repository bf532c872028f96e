import json
import os

import pytest
import sqlalchemy as sa

from prefloop import PrefloopError, media_url
from prefloop.schemas.runs import RunReport
from prefloop.service.store.blobs import blobs
from tests.support.corpus import picture, write_lines
from tests.support.service import Service, eventually

RED, BLUE = picture("red"), picture("blue")
LONG_SOUND = b"RIFF\0\0\0\0WAVE" + os.urandom(2**21)


def illustrated(key="q", prompt_media=None, media=(RED, BLUE)):
    responses = [{"id": f"r{n}", "media": media_url(one)} for n, one in enumerate(media)]
    return {"id": key, "prompt": "Which?", "media": prompt_media, "responses": responses}


def stored_bytes(service):
    size = sa.select(sa.func.sum(sa.func.length(blobs.c.data))).where(blobs.c.purpose == "media")
    with service.database().read() as connection:
        return connection.scalar(size) or 0


def test_media_are_stored_once_and_come_back_from_an_export(service, tmp_path):
    before = stored_bytes(service)
    project = service.project([illustrated("p"), illustrated("q", media_url(RED))])
    project.add([illustrated("r")])
    assert stored_bytes(service) - before == len(RED) + len(BLUE)

    exported = project.export(tmp_path / "all.jsonl")
    assert exported.read_text().count("data:image/png") == 2
    copy = service.project()
    copy.import_files(exported)
    assert copy.prompts() == project.prompts()
    name = copy.prompts()[1].media[0]
    assert service.admin.get(f"{copy.path}/media/{name}").content == RED


def test_a_labeller_sees_the_media_of_their_own_tasks_only(service):
    project = service.project([illustrated(), illustrated("other", media=[LONG_SOUND])])
    labeller, colleague = service.labeller(project), service.labeller(project)
    task = labeller.task()
    names = [one["media"][0]["name"] for one in task["candidates"]]
    address = f"/assignments/{task['id']}/media"
    assert {labeller.session.get(f"{address}/{name}").content for name in names} == {RED, BLUE}
    unshown = project.prompts()[1].responses[0].media[0]
    assert labeller.session.get(f"{address}/{unshown}").status_code == 404
    assert colleague.session.get(f"{address}/{names[0]}").status_code == 404
    assert service.admin.get(f"{service.project().path}/media/{names[0]}").status_code == 404


@pytest.mark.parametrize(
    ("asked", "status", "part"),
    [
        ("bytes=5-9", 206, slice(5, 10)),
        (f"bytes={2**20 - 3}-{2**21 + 3}", 206, slice(2**20 - 3, 2**21 + 4)),
        (f"bytes={2**20}-", 206, slice(2**20, None)),
        ("bytes=-4", 206, slice(-4, None)),
        ("bytes=0-99999999", 206, slice(None)),
        ("bytes=0-1,5-6", 200, slice(None)),
        ("bytes=99999999-", 416, slice(0)),
    ],
)
def test_a_player_can_seek(sqlite_service, asked, status, part):
    project = sqlite_service.project([illustrated(media=[LONG_SOUND])])
    address = f"{project.path}/media/{project.prompts()[0].responses[0].media[0]}"
    reply = sqlite_service.admin.get(address, headers={"Range": asked})
    assert (reply.status_code, reply.content) == (status, LONG_SOUND[part])


def test_a_table_names_files_that_are_imported_with_it(sqlite_service, tmp_path):
    (tmp_path / "red.png").write_bytes(RED)
    (tmp_path / "blue.png").write_bytes(BLUE)
    rows = "prompt,chosen,rejected,media\nColour?,Red,Blue,pics\\red.png\nColour?,Blue,Red,blue.png"
    (tmp_path / "pairs.csv").write_text(rows)
    project = sqlite_service.project()
    assert project.import_files(*tmp_path.iterdir()).prompts == 2
    lines = b"".join(project.export_bytes(format="trl-preference")).splitlines()
    exported = {row["chosen"]: row["images"] for row in map(json.loads, lines)}
    assert exported == {"Red": [media_url(RED)], "Blue": [media_url(BLUE)]}
    assert b"".join(project.export_bytes(format="openai-dpo")) == b""


@pytest.mark.parametrize(
    ("mention", "cause"),
    [
        ("/etc/hosts.png", "import that file together"),
        ("https://example.org/cat.png", "nothing is fetched"),
        ("data:image/png;base64,PHN2Zz48c2NyaXB0Lz48L3N2Zz4=", "its content is none of"),
        ("data:image/png;base64,A", "media 'data:image"),
    ],
)
def test_bad_media_are_named_and_nothing_is_kept(service, tmp_path, mention, cause):
    project, before = service.project(), stored_bytes(service)
    file = write_lines(tmp_path / "prompts.jsonl", [illustrated(), illustrated("bad", mention)])
    with pytest.raises(PrefloopError, match=f"line 2.*{cause}"):
        project.import_files(file)
    assert project.prompts() == []
    eventually(lambda: stored_bytes(service) == before)


def test_a_response_cannot_change_its_media(sqlite_service):
    project = sqlite_service.project([illustrated()])
    with pytest.raises(PrefloopError, match="already known with another list of media"):
        project.add([illustrated(media=(BLUE, RED))])


def test_media_runs_and_feedback_on_moments_come_back_from_a_backup(tmp_path):
    about = {"prompt_id": "q", "responses": ["r0"]}
    said = [
        about | {"kind": "sketch", "curve": [0.1, None, 1]},
        about | {"kind": "marks", "marks": [{"moment": 0.5, "progress": False}]},
        about | {"kind": "remark", "moment": 0.2, "comment": "Here"},
        about | {"kind": "weights", "weights": {"height": 2}},
        about | {"kind": "intervention"},
        about | {"kind": "signal", "name": "smile", "moment": 0.9},
    ]
    with Service(tmp_path / "old") as old:
        project = old.project([illustrated(), *said])
        project.report_run("first", RunReport(kind="test"), ["one"])
        before = b"".join(project.export_bytes()), project.runs()
        old.run("backup", tmp_path / "backup").check_returncode()
    new = Service(tmp_path / "new")
    new.run("restore", tmp_path / "backup").check_returncode()
    with new:
        project = new.client.project(project.slug)
        assert (b"".join(project.export_bytes()), project.runs()) == before
        assert len(project.judgements()) == len(said)


def test_two_columns_of_pictures_are_a_pair_to_judge(sqlite_service, tmp_path):
    (tmp_path / "red.png").write_bytes(RED)
    (tmp_path / "blue.png").write_bytes(BLUE)
    rows = "Question;Image A;Image B;Media;Winner\nWarmer?;red.png;blue.png;Radio;A"
    (tmp_path / "pairs.csv").write_text(rows)
    project = sqlite_service.project()
    report = project.import_files(*tmp_path.iterdir())
    assert (report.responses, report.added) == (2, 1)
    (prompt,) = project.prompts()
    assert (prompt.media, len({one.media[0] for one in prompt.responses})) == (None, 2)
