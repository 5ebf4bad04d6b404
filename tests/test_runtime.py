"""Threads, forks, read-only installs, memory and imports."""

import ast
import os
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import evenscale as es
from evenscale.kernels.threads import spread

LAYERS = [
    ["errors"],
    ["kernels"],
    ["core"],
    ["methods", "tables"],
    ["scaling"],
    ["files", "engines", "exports", "redundancy"],
    ["advice"],
    ["plot"],
    ["page"],
    ["estimators", "cli"],
]
DIGEST = """
import hashlib, numpy as np, evenscale as es
x = np.random.default_rng(0).lognormal(size=(400_000, 4))
def digest():
    results = [es.Scaler(method).fit_transform(x) for method in ("standard", "robust", "yeo-johnson", "quantile")]
    return hashlib.sha256(np.array(results)).hexdigest()
"""


def python(code, **environment):
    done = subprocess.run(
        [sys.executable, "-c", code], env=os.environ | environment, capture_output=True, text=True, timeout=200
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def test_the_thread_count_changes_no_bit():
    assert len({python(DIGEST + "print(digest())", NUMBA_NUM_THREADS=count) for count in ("1", "2", "5")}) == 1


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this platform cannot fork")
def test_a_forked_child_has_threads_of_its_own():
    code = """
import os, threading
before = digest()
if (child := os.fork()) == 0:
    os._exit(0 if digest() == before and threading.active_count() > 1 else 1)
print(os.waitpid(child, 0)[1])
"""
    assert python(DIGEST + code, NUMBA_NUM_THREADS="2") == "0"


def test_many_threads_can_share_one_scaler(rng):
    x = rng.lognormal(size=(150_000, 3))
    scaler = es.Scaler("quantile").fit(x)
    with ThreadPoolExecutor(8) as pool:
        for shared, own in pool.map(lambda _: (scaler.transform(x), es.Scaler("quantile").fit_transform(x)), range(8)):
            assert_array_equal(shared, own)


def test_nested_tasks_finish_and_the_first_error_wins():
    assert spread(lambda n: sum(spread(abs, range(n), 10**9)), range(6), 10**9) == [0, 0, 1, 3, 6, 10]
    with pytest.raises(KeyError, match="3"):
        spread({0: 0, 1: 0, 2: 0}.__getitem__, range(50), 10**9)


def test_works_where_no_folder_is_writable():
    # Permissions do not bind root, so Numba's own test of a folder is made to fail instead.
    code = """
import tempfile
def refuse(*args, **kwargs): raise PermissionError
tempfile.TemporaryFile = refuse
import evenscale as es
from evenscale.kernels.lines import line_tile
print(es.Scaler("minmax").fit_transform([2.0, 4.0]), line_tile.stats.cache_path)
"""
    assert python(code) == "[0. 1.] None"


@pytest.mark.parametrize("order", "CF")
def test_a_linear_method_needs_no_memory_beyond_its_output(order, rng):
    x = np.array(rng.normal(size=(500_000, 8)), order=order)
    es.Scaler("standard").fit_transform(x)
    tracemalloc.start()
    es.Scaler("standard").fit_transform(x)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < x.nbytes + 1e6
    tracemalloc.start()
    es.Scaler("standard").fit(x)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1e6


def test_the_command_line_loads_no_heavy_library_that_it_does_not_need():
    loaded = "; import sys; print([name for name in ('numpy', 'sklearn', 'pandas') if name in sys.modules])"
    assert python("import evenscale.cli.main" + loaded) == "[]"
    assert python("import evenscale.cli.jobs" + loaded) == "['numpy']"


def test_imports_point_inward():
    depth = {name: level for level, names in enumerate(LAYERS) for name in names}
    for path in (root := Path(es.__file__).parent).glob("*/**/*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("evenscale."):
                target, own = node.module.split(".")[1], path.relative_to(root).parts[0]
                assert target == own or depth[target] < depth[own], f"{path} imports {node.module}"
