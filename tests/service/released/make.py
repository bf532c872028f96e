"""Add a small database of the present format: python -m tests.service.released.make"""

import gzip
import json
import tempfile
from pathlib import Path

from prefloop.service.store.migrate import known_revisions
from tests.support.corpus import prompts, qualities, rightly, vote
from tests.support.service import Service

ANSWERS = {
    "comparison": lambda task: rightly(task) | {"comment": "Clearer"},
    "ranking": lambda task: {"ranks": [9 - quality for quality in qualities(task)]},
    "rating": lambda task: {"value": qualities(task)[0] + 1},
    "correction": lambda task: {"text": f"Mended, worth {qualities(task)[0]}"},
}

stem = Path(__file__).with_name(f"format-{known_revisions()[0]}")
with tempfile.TemporaryDirectory() as folder, Service(Path(folder) / "home") as service:
    project = service.client.create_project("kept", questions=[{"kind": k} for k in ANSWERS])
    project.add([*prompts(6), *[vote("r3", f"r{n}", labeller="imported") for n in range(3)] * 4])
    project.add_gold("q0", ["r3", "r0"], choice="a")
    project.open_study(5)
    service.client.invite_user("researcher", projects=["kept"])
    labeller = service.labeller(project, "simulated")
    labeller.label(lambda task: ANSWERS[task["kind"]](task), most=16)
    task = labeller.task()
    labeller.answer(task, **ANSWERS[task["kind"]](task))
    labeller.put(task, "skip", reason="Unsure", flag=True).raise_for_status()
    scored = project.score(
        "Question?", ["Reply, worth 3", "No"], fit=project.pin(project.fit().id).id
    )
    stem.with_suffix(".json").write_text(json.dumps([one.reward for one in scored]) + "\n")
    project.export(stem.with_suffix(".jsonl"), history=True)
    service.run("backup", copy := Path(folder) / "copy").check_returncode()
    stem.with_suffix(".sqlite.gz").write_bytes(gzip.compress(copy.read_bytes()))
