import pytest

from tests.generation.servers import LLAMA_SERVER, SMALL_MODEL, llama_server


@pytest.fixture(scope="session")
def llama(tmp_path_factory):
    if not (LLAMA_SERVER and SMALL_MODEL.exists()):
        pytest.skip("there is no model server: install llama.cpp or micromamba, then `make model`")
    with llama_server(tmp_path_factory.mktemp("llama") / "log") as url:
        yield url
