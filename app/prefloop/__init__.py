"""Human-feedback labelling that reaches the same quality from a fraction of the labels."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from prefloop.client.client import Client
    from prefloop.client.transport import PrefloopError
    from prefloop.formats.media import media_url
    from prefloop.learning.bradley_terry import bradley_terry
    from prefloop.service.fits.of_files import fit

__all__ = ["Client", "PrefloopError", "bradley_terry", "fit", "media_url"]

# Loaded on first use, so that the command line starts without NumPy.
_HOMES = {
    "Client": "client.client",
    "PrefloopError": "client.transport",
    "bradley_terry": "learning.bradley_terry",
    "fit": "service.fits.of_files",
    "media_url": "formats.media",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'prefloop' has no attribute {name!r}")
    return getattr(import_module(f"prefloop.{_HOMES[name]}"), name)
