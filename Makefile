PYTHON ?= python3
BIN := .venv/bin
export HF_HUB_DISABLE_TELEMETRY := 1
# Without stored bytecode, every process that a test starts would compile its libraries again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint lock system model

demo: .venv/base
	$(BIN)/prefloop demo

test: .venv/dev system model
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -n 2 --dist worksteal -rs $(ARGS)

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict
	$(BIN)/lint-imports

lock: $(BIN)/uv
	$(BIN)/uv pip compile -q pyproject.toml --extra dev --universal --python-version 3.11 \
		--no-header --no-annotate -o constraints.txt

# Tests that need a missing program are skipped.
system:
	@missing=""; \
	command -v initdb >/dev/null || ls /usr/lib/postgresql/*/bin/initdb >/dev/null 2>&1 || missing="postgresql"; \
	command -v chromium-headless-shell >/dev/null || command -v chromium >/dev/null \
		|| command -v chromium-browser >/dev/null || missing="$$missing chromium-headless-shell"; \
	if [ -z "$$missing" ]; then :; \
	elif [ "$$(id -u)" = 0 ] && command -v apt-get >/dev/null; then \
		apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -y -qq $$missing >/dev/null; \
	else echo "Some tests will be skipped. To run them: sudo apt-get install $$missing"; fi

# A real model server for tests/generation: llama.cpp, and a model of 135 million parameters.
model: .venv/dev
	@if command -v llama-server >/dev/null || [ -x .venv/llama.cpp/bin/llama-server ]; then :; \
	elif command -v micromamba >/dev/null; then \
		micromamba create -y -q -p "$(CURDIR)/.venv/llama.cpp" -c conda-forge 'llama.cpp=*=cpu*'; \
	else echo "Some tests will be skipped. To run them, install llama.cpp or micromamba."; exit; fi; \
	[ -f .venv/small-model.gguf ] || $(BIN)/python tests/generation/small_model.py .venv/small-model.gguf \
		|| echo "Some tests will be skipped. To run them: make model"

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check uv

.venv/base: pyproject.toml constraints.txt | $(BIN)/uv
	$(BIN)/uv pip install --quiet --python .venv -c constraints.txt -e .
	@touch $@

# pip installs PyTorch, so that its settings can choose a build, such as the small one for CPUs.
.venv/dev: pyproject.toml constraints.txt | $(BIN)/uv
	$(BIN)/pip install --quiet --disable-pip-version-check --no-compile -c constraints.txt torch
	$(BIN)/uv pip install --quiet --python .venv -c constraints.txt -e '.[dev]'
	@touch $@
