"""tk as users get it: a wheel, outside the checkout, with nowhere to write its kernels."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

from PIL import Image

ROOT = Path(__file__).parents[1]


def test_the_wheel_is_complete_and_needs_no_writable_folder(tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    for name in "toolkit", "db":
        shutil.copytree(ROOT / name, source / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in "pyproject.toml", "README.md", "LICENSE":
        shutil.copy(ROOT / name, source)
    wanted = {path.relative_to(source).as_posix() for path in source.glob("*/**/*.*")}
    build = "from setuptools import build_meta; build_meta.build_wheel('dist')"
    subprocess.run([sys.executable, "-c", build], cwd=source, check=True, capture_output=True)
    (wheel,) = source.glob("dist/*.whl")
    with zipfile.ZipFile(wheel) as archive:
        assert wanted <= {name.replace("toolkit/db/", "db/") for name in archive.namelist()}
        archive.extractall(site)
    assert wheel.stat().st_size < 25e6

    # A folder below a file cannot be made, even by root.
    variables = os.environ | {"PYTHONPATH": str(site), "NUMBA_CACHE_DIR": str(wheel / "cache")}
    script = "import toolkit.cli, toolkit.db; print(toolkit.db.__file__); toolkit.cli.main()"
    command = [sys.executable, "-B", "-c", script, "sr", ROOT / "docs/images/sample.png", "out.tif"]
    before = set(site.rglob("*"))
    done = subprocess.run(command, cwd=tmp_path, env=variables, check=True, capture_output=True, text=True)
    assert done.stdout.startswith(str(site)) and done.stderr.count("compiling kernels") == 1
    assert set(site.rglob("*")) == before
    assert Image.open(tmp_path / "out.tif").width == 3 * Image.open(ROOT / "docs/images/sample.png").width
