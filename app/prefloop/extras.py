"""The optional parts, and how to add one to this very installation."""

import shlex
import sys
from importlib.metadata import requires
from importlib.util import find_spec

MODULES = {
    "embeddings": ("onnxruntime", "tokenizers", "huggingface_hub"),
    "lm": ("trl", "peft", "torch"),
    "agents": ("stable_baselines3", "gymnasium", "av"),
}


def lacking(extra: str) -> str | None:
    """None if the extra is installed, and else a sentence with the command that installs it."""
    if all(map(find_spec, MODULES[extra])):
        return None
    # By its packages, since Prefloop itself may have come from a wheel or a URL that is gone.
    listed = (line.partition(";") for line in requires("prefloop") or ())
    packages = [name.strip() for name, _, marker in listed if f"'{extra}'" in marker]
    python = sys.executable
    installer = [python, "-m", "pip", "install"]
    if not find_spec("pip"):
        installer = ["uv", "pip", "install", "--python", python]
    return f"this needs Prefloop's extra {extra!r}. Run: {shlex.join([*installer, *packages])}"
