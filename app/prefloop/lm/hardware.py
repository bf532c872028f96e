"""What depends on the processor: the type of the numbers, and how much fits in memory."""

from typing import Any

import torch

from prefloop.lm.processes import state

ROOM_ON_CPU = 20e9


def on_gpu() -> bool:
    return bool(state().device.type == "cuda")


def number_type(stored: torch.dtype | None) -> torch.dtype:
    """bfloat16 only for weights that are stored in it, and on a GPU that does not emulate it.

    It would round away much of a tuning that was merged in. And older models have logits near 100,
    which it rounds to halves: GPT-2 then measures a KL of about 1 from itself in 50 tokens.
    """
    is_fast = on_gpu() and torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.bfloat16 if is_fast and stored == torch.bfloat16 else torch.float32


def allow_tf32() -> None:
    """Without it a GPU multiplies float32 outside its tensor cores. It holds for the process."""
    torch.backends.cuda.matmul.fp32_precision = "tf32"


def room_beside(model: Any) -> float:
    """Bytes for one batch. From the GPU's size, not what is free, so that a run repeats."""
    if not on_gpu():
        return ROOM_ON_CPU
    whole = torch.cuda.get_device_properties(state().device).total_memory
    return float(whole - sum(weights.nbytes for weights in model.parameters())) / 2
