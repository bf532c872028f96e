"""Small made-up projects. A response's text ends with its true quality."""

import io
import json

from PIL import Image

from tests.support.service import eventually


def prompts(count=3, responses=4):
    return [
        {
            "id": f"q{prompt}",
            "prompt": f"Question {prompt}?",
            "responses": [
                {
                    "id": f"r{rank}",
                    "source": f"model-{rank}",
                    "text": f"Reply to {prompt}, worth {rank}",
                }
                for rank in range(responses)
            ],
        }
        for prompt in range(count)
    ]


def picture(colour="teal", size=(320, 200)):
    drawn = io.BytesIO()
    Image.new("RGB", size, colour).save(drawn, "PNG")
    return drawn.getvalue()


def vote(a="r1", b="r0", winner="a", prompt_id="q0", **more):
    return {"prompt_id": prompt_id, "a": a, "b": b, "winner": winner, **more}


def write_lines(file, records):
    file.write_text("".join(json.dumps(record) + "\n" for record in records))
    return file


def qualities(task):
    return [int(candidate["text"].split()[-1]) for candidate in task["candidates"]]


def rightly(task):
    left, right = qualities(task)
    return {"choice": "a" if left > right else "b"}


def wrongly(task):
    return {"choice": "b" if rightly(task)["choice"] == "a" else "a"}


def current_fit(project):
    """The fit that arrives by itself."""
    eventually(lambda: project.progress().fit_is_current)
    return project.latest_fit()
