"""The model that is tuned: fixed weights, which are the reference, and a LoRA adapter on them."""

import re
import shutil
import warnings
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import torch
import transformers
from peft import LoraConfig, get_peft_model
from torch import Tensor
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer, GenerationConfig
from transformers.pytorch_utils import Conv1D

from prefloop.lm.hardware import allow_tf32, number_type
from prefloop.lm.processes import on_first, spread, state
from prefloop.lm.settings import Tuning
from prefloop.lm.tokens import Batch, Codec, Tokens, by_length, model_inputs
from prefloop.training.errors import TrainingError

Layers = Literal["all", "upper"]

SEEN = "seen-prompts.txt"
"""In a model's folder: a digest of each prompt that has shaped it, which `evaluate` avoids."""

TOKENS_PER_ROW = 128
"""Work without gradients goes in batches of this many tokens for each row of a training batch."""


@dataclass(frozen=True)
class Policy:
    model: Any
    codec: Codec
    tuning: Tuning

    @property
    def batch_tokens(self) -> int:
        return self.tuning.batch_size * TOKENS_PER_ROW

    def learning_rate(self, step: str) -> float:
        return self.tuning.rate(step, self.model.config.get_text_config().hidden_size)

    def trainable(self) -> dict[str, Tensor]:
        return {name: p for name, p in self.model.named_parameters() if p.requires_grad}


def load_policy(tuning: Tuning, adapted: Layers | None = "upper") -> Policy:
    allow_tf32()
    with loading(tuning.model):
        model = load_weights(AutoModelForCausalLM, tuning.model)
        codec = load_codec(model, tuning)
    model = with_adapter(model, tuning, adapted) if adapted else model
    return Policy(model.to(state().device).eval(), codec, tuning)


@contextmanager
def loading(name: str) -> Iterator[None]:
    transformers.logging.set_verbosity_error()  # type: ignore[no-untyped-call]
    transformers.logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    if (inside := Path(name, "policy")).is_dir():
        raise TrainingError(f"{name} is a run's folder; its model is {inside}")
    try:
        yield
    except (OSError, ValueError) as error:
        cause = str(error).strip().splitlines()[0]
        raise TrainingError(f"cannot load the model {name!r}; check its name. {cause}") from None


def load_weights(kind: Any, name: str, **options: Any) -> Any:
    dtype = number_type(AutoConfig.from_pretrained(name).dtype)
    model, found = kind.from_pretrained(name, dtype=dtype, output_loading_info=True, **options)
    if missing := sorted(found["missing_keys"]):
        raise ValueError(f"it has no weights for {missing[0]}, and {len(missing) - 1} more")
    return model


def load_codec(model: Any, tuning: Tuning) -> Codec:
    config = model.config.get_text_config()
    stops = config.eos_token_id
    with suppress(OSError):  # the file is optional
        stops = GenerationConfig.from_pretrained(tuning.model).eos_token_id or stops
    context = getattr(config, "max_position_embeddings", None) or tuning.max_length
    return Codec(
        AutoTokenizer.from_pretrained(tuning.model),
        stops if isinstance(stops, list) else [stops],
        min(tuning.max_length, context),
    )


def text_part(model: Any) -> Any:
    """Of a model that also sees or hears, the decoder. Its other towers never meet a text."""
    return model if model.config.get_text_config() is model.config else model.get_decoder()


def with_adapter(model: Any, tuning: Tuning, adapted: Layers) -> Any:
    """Few votes teach more to the upper half of the layers alone, and at less cost."""
    first = model.config.get_text_config().num_hidden_layers // 2 if adapted == "upper" else 0
    reading = set(text_part(model).modules())
    targets = [
        name
        for name, module in model.named_modules()
        if isinstance(module, torch.nn.Linear | Conv1D)
        and module in reading
        and (layer := re.search(r"\.(\d+)\.", name))
        and int(layer[1]) >= first
    ]
    torch.manual_seed(tuning.seed)
    config = LoraConfig(r=tuning.rank, lora_alpha=16, target_modules=targets)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "fan_in_fan_out")  # PEFT sets it as GPT-2 needs
        return get_peft_model(model, config)


def token_log_probs(model: Any, batch: Batch, **options: bool) -> tuple[Tensor, Any]:
    """[rows, width], 0 on padding, and the model's output. Only responses get logits."""
    inputs = model_inputs(batch.ids[:, :-1], batch.attended[:, :-1])
    output = model(**inputs, logits_to_keep=batch.width, **options)
    logits = output.logits[:, -batch.width :].float()
    loss = torch.nn.functional.cross_entropy(
        logits.flatten(0, 1), batch.ids[:, -batch.width :].flatten(), reduction="none"
    )
    return -loss.view(-1, batch.width) * batch.responding, output


@torch.no_grad()
def log_probs(policy: Policy, rows: Sequence[Tokens]) -> list[float]:
    """Of each whole response."""

    def of_part(part: Sequence[Tokens]) -> list[float]:
        found = torch.zeros(len(part))
        for chosen in by_length(part, policy.batch_tokens):
            batch = Batch.of([part[at] for at in chosen], state().device)
            found[chosen] = token_log_probs(policy.model, batch)[0].sum(1).cpu()
        return found.tolist()

    return spread(rows, of_part)


def seen_prompts(model: str) -> set[str]:
    file = Path(model, SEEN)
    return set(file.read_text().split()) if file.is_file() else set()


@contextmanager
def model_folder(target: Path, seen: Collection[str]) -> Iterator[Path]:
    """A place to write a model, which becomes `target` when it is whole."""
    partial = target.with_name(f"{target.name}.part")
    shutil.rmtree(partial, ignore_errors=True)
    partial.mkdir(parents=True)
    (partial / SEEN).write_text("\n".join(sorted(seen)))
    yield partial
    shutil.rmtree(target, ignore_errors=True)
    partial.rename(target)


def save_policy(policy: Policy, target: Path, seen: Collection[str]) -> None:
    """With the adapter merged in, as an ordinary model. The policy cannot be trained further."""

    def write() -> None:
        with model_folder(target, seen_prompts(policy.tuning.model).union(seen)) as folder:
            merged = policy.model.cpu().float().merge_and_unload()
            merged.config.use_cache = True  # which the trainers switch off
            merged.save_pretrained(folder)
            policy.codec.tokenizer.save_pretrained(folder)

    on_first(write)
