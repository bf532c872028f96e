import pytest

from prefloop.formats.errors import FileError
from tests.agents.worlds import Classroom

HEADER = "frame, face_id, timestamp, confidence, success, gaze_0_x, pose_Rx, x_0, AU12_r, AU12_c"


def openface(times, lost=()):
    rows = [
        f"{n}, 0, {t}, 0.98, {int(n not in lost)}, 0.1, 0.5, 300, {t}, 1"
        for n, t in enumerate(times)
    ]
    return "\n".join([HEADER, *rows])


@pytest.fixture
def room(sqlite_service, tmp_path):
    room = Classroom(sqlite_service, tmp_path, [{"kind": "good_bad"}])
    room.ask(1)
    room.clip = next(iter(room.desk.clips))
    return room


def test_an_openface_file_becomes_signals_on_its_clips_moments_once(room, command, tmp_path):
    file = tmp_path / f"{room.clip}.csv"
    file.write_text(openface([0.5, 1.0, 1.2, 1.3, 2.9, 3.5], lost=[3]))
    react = ["agent", "react", room.project.slug, file, "--labeller", "ada", "--start", 1]
    assert "Added 4 readings" in command(*react)
    assert "Added 0 readings" in command(*react)
    read = {(one.name, one.moment): one.value for one in room.project.judgements(labeller="ada")}
    assert read == pytest.approx(
        {("au12r", 0.1): 1.1, ("au12r", 0.9): 2.9, ("poserx", 0.1): 0.5, ("poserx", 0.9): 0.5}
    )


def test_any_table_with_times_and_clips_is_read(room, command, tmp_path):
    file = tmp_path / "gestures.csv"
    file.write_text(f"Monday\n\nClip;Time;Nod\n{room.clip};0,2;1,5\n\n{room.clip};0,3;NA\n")
    command("agent", "react", room.project.slug, file, "--labeller", "ada")
    assert [(one.name, one.value) for one in room.project.judgements()] == [("nod", 1.5)]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("time,nod,clip\n0.1,1,other", "line 2: there is no clip 'other'"),
        ("time,nod\n0.1,1\n0.2,yes", "line 3: in column nod"),
        ("frame,nod\n1,1", "no column of seconds"),
        ("time,nod\n70,1", "no reading falls within its clip"),
    ],
)
def test_a_bad_file_is_named_and_adds_nothing(room, command, tmp_path, content, cause):
    (file := tmp_path / f"{room.clip}.csv").write_text(content)
    with pytest.raises(FileError, match=cause):
        command("agent", "react", room.project.slug, file, "--labeller", "ada")
    assert room.project.judgements() == []
