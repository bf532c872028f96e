"""Pairs a second and peak memory, beside TRL's trainers with their stock settings.

python -m bench.lm.speed DATA_FOLDER [--model NAME] [--pairs N] [--bf16]

Each runs one epoch on the same pairs in a process of its own. The time counts from loading the
model to the end of training. On a CPU, TRL's stock bfloat16 is emulated and many times slower, so
it is switched off unless --bf16 is given.
"""

import argparse
import json
import multiprocessing
import os
import random
import resource
import tempfile
import time
from pathlib import Path

from bench.markdown import begin_table, print_row
from prefloop.formats.loading import load_bundles
from prefloop.formats.options import AS_RECOGNISED, ExportOptions
from prefloop.formats.writing import write


def ours(step, model, file, folder, _):
    from prefloop.lm import steps
    from prefloop.lm.settings import DPO_BETA, DpoSettings, Epochs, Tuning
    from prefloop.lm.source import Source

    given = Source(files=[file]), Tuning(model), Epochs(1, test_share=0), folder
    unsteered = DpoSettings(max_new_tokens=1, beta=DPO_BETA)  # as TRL's, which samples nothing
    started = time.monotonic()
    steps.dpo(*given, unsteered, "") if step == "dpo" else steps.reward(*given, "")
    return time.monotonic() - started


def stock(step, model, file, folder, bf16):
    import torch
    import trl
    from datasets import Dataset

    trainer, config = (
        (trl.DPOTrainer, trl.DPOConfig) if step == "dpo" else (trl.RewardTrainer, trl.RewardConfig)
    )
    rows = Dataset.from_list(list(map(json.loads, file.read_text().splitlines())))
    on_cpu = {} if torch.cuda.is_available() else {"use_cpu": True, "bf16": bf16}
    started = time.monotonic()
    settings = config(str(folder), num_train_epochs=1, save_strategy="no", **on_cpu)
    trainer(model, args=settings, train_dataset=rows).train()
    return time.monotonic() - started


def measured(way, *arguments):
    os.dup2(2, 1)
    with tempfile.TemporaryDirectory() as folder:
        seconds = way(*arguments[:3], Path(folder), arguments[3])
    return seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", default="distilbert/distilgpt2")
    parser.add_argument("--pairs", type=int, default=48)
    parser.add_argument("--bf16", action="store_true")
    given = parser.parse_args()
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    options = ExportOptions(format="trl-preference")
    bundles = load_bundles(sorted(given.data.glob("*.jsonl*")), AS_RECOGNISED, options)
    lines = random.Random(0).sample(b"".join(write(bundles, options)).splitlines(), given.pairs)
    begin_table(f"{given.model}, {given.pairs} pairs", "Step", "By", "Pairs a second", "Peak GB")
    with tempfile.NamedTemporaryFile(suffix=".jsonl") as file:
        Path(file.name).write_bytes(b"\n".join(lines))
        for step in ("dpo", "reward"):
            for name, way in (("Prefloop", ours), ("TRL", stock)):
                with multiprocessing.get_context("spawn").Pool(1) as pool:
                    seconds, peak = pool.apply(
                        measured, (way, step, given.model, Path(file.name), given.bf16)
                    )
                print_row(step, name, given.pairs / seconds, peak)
