"""Where a step's data comes from, and where its run reports to."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from prefloop.client.project import ProjectClient
from prefloop.formats.bundles import Bundle
from prefloop.formats.loading import load_bundles
from prefloop.formats.options import AS_RECOGNISED, ExportOptions
from prefloop.formats.saving import replacing
from prefloop.lm.examples import text_only
from prefloop.lm.policy import Policy
from prefloop.lm.processes import on_first, state
from prefloop.training.reading import project_bundles
from prefloop.training.runs import Run, open_record

CHECKPOINT = "checkpoint.pt"


@dataclass(frozen=True)
class Source:
    """Files, or else a project. Only the first process reads it, so only that needs either."""

    project: ProjectClient | None = None
    files: Sequence[Path] = ()

    def bundles(self) -> list[Bundle]:
        return on_first(
            lambda: text_only(
                load_bundles(self.files, AS_RECOGNISED, ExportOptions())
                if self.files or not self.project
                else project_bundles(self.project)
            )
        )

    def open_run(
        self, out: Path, kind: str, settings: Mapping[str, Any], may_change: Collection[str] = ()
    ) -> Run:
        data = self.project.slug if self.project else " ".join(file.name for file in self.files)
        given = {"data": data, **settings}
        record = on_first(lambda: open_record(out, f"lm {kind}", given, may_change))
        return (
            Run(record, out, self.project) if state().is_main_process else Run(record, None, None)
        )


def save_checkpoint(out: Path, policy: Policy, **more: Any) -> None:
    def write() -> None:
        with replacing(out / CHECKPOINT) as file:
            torch.save({"adapter": policy.trainable(), **more}, file)

    on_first(write)


def load_checkpoint(out: Path, policy: Policy) -> dict[str, Any]:
    """Restores the adapter, and returns the rest. It is empty where there is no checkpoint."""
    file = out / CHECKPOINT
    saved: dict[str, Any] = on_first(
        lambda: torch.load(file, map_location="cpu", weights_only=True) if file.exists() else {}
    )
    policy.model.load_state_dict(saved.pop("adapter", {}), strict=False)
    return saved
