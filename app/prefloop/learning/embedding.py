"""Sentence embeddings from an ONNX model. Needs the extra `embeddings`."""

import os
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from prefloop.extras import lacking
from prefloop.learning.arrays import Singles

MAX_TOKENS = 256
BATCH = 16
_WEIGHTS = "model.onnx_data"


class EmbeddingError(OSError):
    """The model could not be loaded. The message is written for the researcher."""


def embed(model_name: str, texts: Sequence[str]) -> Singles:
    """[texts, dimensions]: the mean of each text's token vectors, scaled to length 1.

    `model_name` is a Hugging Face repository, such as Xenova/all-MiniLM-L6-v2, or a folder. It
    holds `tokenizer.json`, `onnx/model.onnx`, and perhaps `onnx/model.onnx_data`.
    """
    tokenizer, session = _load(model_name)
    wanted = {given.name for given in session.get_inputs()}
    order = np.argsort([len(text) for text in texts])  # like lengths need little padding
    batches = []
    for start in range(0, len(order), BATCH):
        encoded = tokenizer.encode_batch([texts[n] for n in order[start : start + BATCH]])
        inputs = {
            "input_ids": np.array([one.ids for one in encoded], dtype=np.int64),
            "attention_mask": np.array([one.attention_mask for one in encoded], dtype=np.int64),
            "token_type_ids": np.array([one.type_ids for one in encoded], dtype=np.int64),
        }
        tokens = session.run(None, {name: inputs[name] for name in wanted})[0]
        total = (tokens * inputs["attention_mask"][:, :, None]).sum(axis=1)
        batches.append(total / np.maximum(np.linalg.norm(total, axis=1, keepdims=True), 1e-12))
    if not batches:
        return embed(model_name, [""])[:0]
    return np.concatenate(batches, dtype=np.float32)[np.argsort(order)]


@lru_cache(maxsize=2)
def _load(model_name: str) -> tuple[Any, Any]:
    if cause := lacking("embeddings"):
        raise EmbeddingError(cause)
    import onnxruntime
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import EntryNotFoundError
    from tokenizers import Tokenizer

    def fetch(name: str) -> str:
        folder = Path(model_name)
        return str(folder / name) if folder.is_dir() else hf_hub_download(model_name, name)

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = int(os.environ.get("OMP_NUM_THREADS", "").split(",")[0] or 0)
    try:
        tokenizer = Tokenizer.from_file(fetch("tokenizer.json"))
        # A large model keeps its weights apart, and the runtime would not follow the cache's links.
        with suppress(EntryNotFoundError, FileNotFoundError):
            weights = np.memmap(fetch(f"onnx/{_WEIGHTS}"), mode="c")
            options.add_external_initializers_from_files_in_memory(
                [_WEIGHTS], [weights], [len(weights)]
            )
        session = onnxruntime.InferenceSession(
            fetch("onnx/model.onnx"), options, providers=["CPUExecutionProvider"]
        )
    except Exception as error:  # the three libraries' errors share no narrower base
        raise EmbeddingError(f"cannot load the embedding {model_name!r}: {error}") from error
    tokenizer.enable_truncation(MAX_TOKENS)
    tokenizer.enable_padding()
    return tokenizer, session
