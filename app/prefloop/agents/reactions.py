"""Readings that were taken while people watched clips, as signals on those clips' moments."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

from prefloop.client.project import ProjectClient
from prefloop.formats.dialects.building import digest
from prefloop.formats.errors import FileError
from prefloop.formats.readings import read_instants
from prefloop.formats.records import ResponseRecord

MOMENTS = 5
"""A clip's readings are averaged over this many equal parts."""


def reaction_lines(
    project: ProjectClient, files: Sequence[Path], labeller: str, start: float, encoding: str
) -> Iterator[dict[str, Any]]:
    """A row's clip is in its column `clip`, or else in the file's name. It began at `start`."""
    clips = {
        response.id: (prompt.id, response)
        for prompt in project.prompts()
        for response in prompt.responses
        if "clip" in (response.model_extra or {})
    }
    for file in files:
        parts: dict[tuple[str, str, int], list[float]] = defaultdict(list)
        for instant in read_instants(file, encoding):
            name = (instant.clip or file.name.partition(".")[0]).lower().removeprefix("clip ")
            if name not in clips:
                hint = "name it in a column `clip`, or in the file's name"
                raise FileError(str(file), instant.line, f"there is no clip {name!r}; {hint}")
            share = (instant.seconds - start) / _seconds(clips[name][1])
            for channel, value in instant.channels.items() if 0 <= share < 1 else ():
                parts[name, channel, int(share * MOMENTS)].append(value)
        if not parts:
            raise FileError(str(file), None, "no reading falls within its clip; see --start")
        for (name, channel, part), values in parts.items():
            yield {
                "id": f"reaction-{digest(name, labeller, channel, part)}",
                "prompt_id": clips[name][0],
                "responses": [name],
                "labeller": labeller,
                "kind": "signal",
                "name": channel,
                "moment": (part + 0.5) / MOMENTS,
                "value": fmean(values),
            }


def _seconds(response: ResponseRecord) -> float:
    recipe: Any = (response.model_extra or {})["clip"]
    return float(recipe["length"] / recipe["fps"])
