"""Measurements that each need a process of their own: `probes.py NAME ARGUMENT...`."""

import sys
import threading
import time
from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np
from PIL import Image
from timing import call


def blas() -> None:
    """GFLOP/s of a large float32 product on all cores."""
    square = np.ones((3072, 3072), np.float32)
    print(2 * 3072**3 / call(lambda: square @ square, 5).seconds / 1e9)


def layers() -> None:
    """GFLOP/s of the accurate network: running on a page with nothing to skip, and whole training steps."""
    from toolkit import load_model, nn_resize, shipped
    from toolkit.network.encoder import PATCH
    from toolkit.training.examples import TrainingPage
    from toolkit.training.train import Progress, Schedule, train

    model, page = (
        load_model(shipped.starter_store(3)),
        np.random.default_rng(0).integers(256, size=(896, 896)),
    )
    trunk, encoder = (sum(layer.weights.size for layer in stack) for stack in (model.trunk, model.encoder))
    running = 2 * trunk * page.size / call(lambda: nn_resize(page.astype(np.uint8), model=model)).seconds
    steps = train(Progress(model), [TrainingPage(page.astype(np.uint8))], Schedule(1000))
    batch = call(lambda: [next(steps) for _ in range(40)], 2).seconds / 40
    print(running / 1e9, 6 * (trunk + encoder) * Schedule().batch * PATCH**2 / batch / 1e9)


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
    NNDescent(pairs.details[:, :25] * pairs.steps[:, None], n_neighbors=8)
    NNDescent(pairs.keys.astype(np.float32), n_neighbors=15).prepare()
    print(time.perf_counter() - start)


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
