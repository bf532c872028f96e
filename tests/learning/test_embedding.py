"""A model that cannot be loaded says why."""

import sys

import pytest

from prefloop.learning.embedding import EmbeddingError, embed


def test_a_folder_without_a_model_is_named(tmp_path):
    with pytest.raises(EmbeddingError, match=f"cannot load.*{tmp_path.name}"):
        embed(str(tmp_path), ["hello"])


def test_a_missing_extra_gives_the_install_line(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(EmbeddingError, match=r"-m pip install .*'onnxruntime>="):
        embed(str(tmp_path), ["hello"])
