"""What our uses of TRL's trainers share: their settings, their curves and resuming."""

import shutil
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
from transformers import PrinterCallback, TrainerCallback
from transformers.trainer_pt_utils import LengthGroupedSampler
from transformers.trainer_utils import get_last_checkpoint

from prefloop.lm.hardware import on_gpu, room_beside
from prefloop.lm.processes import on_first
from prefloop.lm.settings import Tuning
from prefloop.lm.tokens import Tokens

CHECKPOINTS = "checkpoints"
CHECKPOINT_SECONDS = 120
ACTIVATIONS = 25
"""Numbers kept for each token, layer and unit of width, unless they must be worked out again."""

OnLog = Callable[[int, float, Mapping[str, float]], None]
"""Takes the step, the share done and TRL's figures."""


class OnOurRows:
    """Mixed into each trainer. The rows are tokens already, since TRL's cut can lose a response."""

    args: Any

    def __init__(self, model: Any, args: Any, **given: Any) -> None:
        # TRL refuses a process that sees several GPUs. Without a launcher, the first will do.
        args._n_gpu = min(args.n_gpu, 1)
        super().__init__(model, args=args, **given)  # type: ignore[call-arg]

    def _prepare_dataset(self, dataset: Any, *_: Any) -> Any:
        return dataset

    def _get_train_sampler(self, dataset: Any) -> Any:
        return _ByLength(list(dataset["length"]), self.args.train_batch_size, self.args.seed)


class _ByLength(LengthGroupedSampler):
    """Rows of like length go together. Each epoch has its own seed, so resuming repeats it."""

    def __init__(self, lengths: list[int], batch_size: int, seed: int) -> None:
        self._seed, self._random = seed, torch.Generator().manual_seed(seed)
        super().__init__(batch_size, lengths=lengths, generator=self._random)

    def set_epoch(self, epoch: int) -> None:
        self._random.manual_seed(self._seed + (epoch << 32))


def pair_row(chosen: Tokens, rejected: Tokens) -> dict[str, Any]:
    return {
        "prompt_ids": chosen.prompt,
        "chosen_ids": chosen.response,
        "rejected_ids": rejected.response,
        "length": len(chosen.prompt) + max(len(chosen.response), len(rejected.response)),
    }


def arguments(
    model: Any, tuning: Tuning, rows: Sequence[Mapping[str, Any]], folder: Path, sides: int
) -> dict[str, Any]:
    """`sides` is the number of responses in a row."""
    config, longest = model.config.get_text_config(), max(row["length"] for row in rows)
    size = sides * tuning.batch_size * longest * config.num_hidden_layers * config.hidden_size
    dtype = next(model.parameters()).dtype
    return {
        "output_dir": str(folder / CHECKPOINTS),
        "seed": tuning.seed,
        "per_device_train_batch_size": tuning.batch_size,
        "remove_unused_columns": False,
        "pad_to_multiple_of": 16 if on_gpu() else None,
        "max_length": None,
        "use_cpu": not on_gpu(),
        "bf16": dtype == torch.bfloat16,
        "activation_checkpointing": size * ACTIVATIONS * dtype.itemsize > room_beside(model),
        "ddp_find_unused_parameters": False,
        "warmup_steps": 0.05,
        "logging_steps": 0.05,
        "logging_nan_inf_filter": False,
        "save_strategy": "no",
        "save_total_limit": 2,
        "report_to": "none",
        "disable_tqdm": True,
    }


def train(trainer: Any, on_log: OnLog) -> None:
    """From the last checkpoint, if there is one."""
    folder = Path(trainer.args.output_dir)
    trainer.remove_callback(PrinterCallback)
    trainer.add_callback(_Watch(on_log))
    trainer.train(resume_from_checkpoint=_last_whole_checkpoint(folder))
    trainer.model.eval()


def forget_checkpoints(folder: Path) -> None:
    on_first(lambda: shutil.rmtree(folder / CHECKPOINTS, ignore_errors=True))


def _last_whole_checkpoint(folder: Path) -> str | None:
    def find() -> str | None:
        while last := folder.is_dir() and get_last_checkpoint(str(folder)):  # type: ignore[no-untyped-call]
            if Path(last, "trainer_state.json").exists():  # which is written last
                return str(last)
            shutil.rmtree(last)
        return None

    return on_first(find)


class _Watch(TrainerCallback):
    def __init__(self, on_log: OnLog) -> None:
        self.report, self.saved_at = on_log, time.monotonic()

    def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        if on_first(lambda: time.monotonic() - self.saved_at > CHECKPOINT_SECONDS):
            control.should_save, self.saved_at = True, time.monotonic()

    def on_log(self, args: Any, state: Any, control: Any, **given: Any) -> None:
        if "loss" in given["logs"]:
            self.report(state.global_step, state.global_step / state.max_steps, given["logs"])
