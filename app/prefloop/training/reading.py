"""A project's prompts and the judgements that count, as they are now."""

import tempfile
from pathlib import Path

from prefloop.client.project import ProjectClient
from prefloop.formats.bundles import Bundle
from prefloop.formats.loading import load_bundles
from prefloop.formats.options import ExportOptions, ReadOptions


def project_bundles(project: ProjectClient) -> list[Bundle]:
    with tempfile.TemporaryDirectory() as folder:
        file = project.export(Path(folder) / project.slug, media=False)
        if not file.stat().st_size:
            return []
        return load_bundles([file], ReadOptions(format="native"), ExportOptions())
