"""Sharing work between the processes that Accelerate starts. With one, these do nothing special."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np
import torch
from accelerate import PartialState
from accelerate.utils import broadcast_object_list, gather_object, set_seed
from torch.nn.parallel import DistributedDataParallel

Item = TypeVar("Item")
Result = TypeVar("Result")


def state() -> PartialState:
    return PartialState(cpu=not torch.cuda.is_available())


def on_first(work: Callable[[], Result]) -> Result:
    """Only the first process talks to the service or writes files. All get its result."""
    shared: list[Result] = broadcast_object_list([work() if state().is_main_process else None])
    return shared[0]


def spread(items: Sequence[Item], work: Callable[[Sequence[Item]], list[Result]]) -> list[Result]:
    """Each process works on its part of the items, and gets the results for all, in order."""
    count, at = state().num_processes, state().process_index
    part = items[len(items) * at // count : len(items) * (at + 1) // count]
    results: list[Result] = gather_object(work(part) if part else [])
    return results


def in_step(model: torch.nn.Module) -> torch.nn.Module:
    """Gradients through it are the mean over all processes."""
    return DistributedDataParallel(model) if state().num_processes > 1 else model


def reseed(*place: int) -> np.random.Generator:
    """Seed PyTorch for this place in a run, in each process apart, so that resuming repeats it.

    Returns a generator that is the same in all processes.
    """
    set_seed(int(np.random.default_rng([*place, 1 + state().process_index]).integers(2**31)))
    return np.random.default_rng(place)
