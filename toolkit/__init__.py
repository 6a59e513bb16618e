"""Enlarge coarse scans and photos of text into sharp pages. See docs/api.md."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from toolkit.api import learn, nn_resize, super_resolve
    from toolkit.batch.api import enlarge_file
    from toolkit.batch.jobs import Outcome
    from toolkit.compute.threads import set_threads
    from toolkit.errors import TkError
    from toolkit.measure.metrics import score
    from toolkit.network.format import load_model
    from toolkit.store.contents import Settings, Store
    from toolkit.store.format import load_store, save_store
    from toolkit.store.graph import build_graph

__version__ = "0.2.0"
__all__ = [
    "Outcome",
    "Settings",
    "Store",
    "TkError",
    "build_graph",
    "enlarge_file",
    "learn",
    "load_model",
    "load_store",
    "nn_resize",
    "save_store",
    "score",
    "set_threads",
    "super_resolve",
]

# Each name is imported when it is first used, so that `tk --help` does not wait for Numba.
_HOMES = {
    "api": ("learn", "nn_resize", "super_resolve"),
    "batch.api": ("enlarge_file",),
    "batch.jobs": ("Outcome",),
    "compute.threads": ("set_threads",),
    "errors": ("TkError",),
    "measure.metrics": ("score",),
    "network.format": ("load_model",),
    "store.contents": ("Settings", "Store"),
    "store.format": ("load_store", "save_store"),
    "store.graph": ("build_graph",),
}


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"toolkit.{module}"), name)
    raise AttributeError(f"module 'toolkit' has no attribute {name!r}")
