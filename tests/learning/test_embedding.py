"""A model that cannot be loaded says why."""

import shutil
import sys

import onnxruntime
import pytest
from huggingface_hub import hf_hub_download

from prefloop.learning.embedding import EmbeddingError, embed


def test_a_folder_without_a_model_is_named(tmp_path):
    with pytest.raises(EmbeddingError, match=f"cannot load.*{tmp_path.name}"):
        embed(str(tmp_path), ["hello"])


def test_a_missing_extra_gives_the_install_line(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(EmbeddingError, match=r"-m pip install .*'onnxruntime>="):
        embed(str(tmp_path), ["hello"])


def test_a_model_whose_weights_lie_apart_embeds_alike(tmp_path):
    name, folder = "Xenova/all-MiniLM-L6-v2", tmp_path / "model"
    (folder / "onnx").mkdir(parents=True)
    shutil.copy(hf_hub_download(name, "tokenizer.json"), folder)
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.optimized_model_filepath = str(folder / "onnx" / "model.onnx")
    apart = "session.optimized_model_external_initializers_file_name"
    options.add_session_config_entry(apart, "model.onnx_data")
    onnxruntime.InferenceSession(hf_hub_download(name, "onnx/model.onnx"), options)
    weights = folder / "onnx" / "model.onnx_data"
    weights.symlink_to(weights.rename(tmp_path / "blob"))  # as in Hugging Face's cache
    assert embed(str(folder), ["hello"]) == pytest.approx(embed(name, ["hello"]), abs=1e-5)
