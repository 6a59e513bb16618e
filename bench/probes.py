"""Measurements that each need a process of their own: `probes.py NAME ARGUMENT...`."""

import sys
import threading
import time
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from timing import call


def engine(folder: str) -> None:
    """Seconds a megapixel: the accurate network, its layers with nothing to skip, and the two functions."""
    from toolkit import load_model, nn_resize, shipped, super_resolve
    from toolkit.network.resize import Network

    model = load_model(shipped.starter_store(3))
    pages = [np.asarray(Image.open(path)) for path in sorted(Path(folder).iterdir())]
    noise = np.random.default_rng(0).integers(256, size=(1000, 1000), dtype=np.uint8)

    def rate(function: Callable[[Any], object], inputs: list[Any]) -> float:
        seconds = sum(call(partial(function, page), 2).seconds for page in inputs)
        return seconds * 1e6 / sum(page.size for page in inputs)

    print(
        rate(partial(nn_resize, model=model), pages),
        rate(lambda page: Network(model).open(page)(0, 3 * len(page)), [noise]),
        rate(partial(super_resolve, scale=3), pages),
        rate(partial(nn_resize, scale=3), pages),
    )


def stages(page: str, store_file: str) -> None:
    """Processor time in each module's kernels, for one page."""
    import toolkit
    from toolkit.compute import jit

    spent: Counter[str] = Counter()
    lock, load = threading.Lock(), jit._load

    def load_timed(function: Callable[..., Any]) -> Callable[..., Any]:
        compiled = load(function)

        def timed(*arguments: Any) -> Any:
            start = time.thread_time()
            result = compiled(*arguments)
            with lock:
                spent[function.__module__.rpartition(".")[2]] += time.thread_time() - start  # type: ignore[assignment]
            return result

        return timed

    jit._load = load_timed
    pixels, store = np.asarray(Image.open(page)), toolkit.load_store(store_file)
    toolkit.super_resolve(pixels, store=store)
    spent.clear()
    start = time.process_time()
    toolkit.super_resolve(pixels, store=store)
    spent["NumPy and Python"] = time.process_time() - start - spent.total()  # type: ignore[assignment]
    print(", ".join(f"{name} {seconds:.3f}" for name, seconds in spent.most_common()))


def descent(store_file: str) -> None:
    """What a store would need of plain pynndescent: a graph of details, one of patches, and an index."""
    from pynndescent import NNDescent

    from toolkit import load_store

    pairs = load_store(store_file).pairs
    NNDescent(pairs.keys[:5000].astype(np.float32), n_neighbors=15).prepare()  # compiles
    start = time.perf_counter()
    NNDescent(pairs.details[:, :25] * pairs.quantisation_scales[:, None], n_neighbors=8)
    NNDescent(pairs.keys.astype(np.float32), n_neighbors=15).prepare()
    print(time.perf_counter() - start)


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
