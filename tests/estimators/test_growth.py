"""Tables whose shape can make time or memory grow faster than their size."""

import signal
import subprocess
import sys
import time
from pathlib import Path

import dtree_rs
import numpy as np
import pandas as pd
import pytest
from dtree_rs import C45Classifier, CARTRegressor, ID3Classifier, reference
from dtree_rs._kernels import forced_kernel
from dtree_rs.testing import assert_same_tree

from tests.support.differential import ESTIMATORS
from tests.support.shaped_tables import customers, day_and_night, one_hot, shops

needs_memory_cap = pytest.mark.skipif(sys.platform != "linux", reason="needs RLIMIT_AS")


def run_capped(setup, megabytes, work):
    """What `work` prints, in a process that may take only so much more memory after `setup`."""
    script = f"""
import resource, numpy as np, psutil
from dtree_rs import *
from tests.support.shaped_tables import *
{setup}
cap = psutil.Process().memory_info().vms + {megabytes} * 10**6
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
{work}
"""
    return subprocess.check_output(
        [sys.executable, "-c", script], text=True, cwd=Path(__file__).parents[2]
    ).split()


def assert_same_as_reference(name, X, y, **parameters):
    fast, plain = (getattr(library, name)(**parameters) for library in (dtree_rs, reference))
    assert_same_tree(fast.fit(X, y), plain.fit(X, y))
    return fast


@needs_memory_cap
def test_c45_uses_the_numbers_beside_a_customer_column_with_gaps():
    setup = "X, y = customers(36_000); C45Classifier(n_jobs=1).fit(X[:500], y[:500])"
    work = "print(C45Classifier(n_jobs=1).fit(X, y).score(*customers(5000, seed=1)))"
    assert float(*run_capped(setup, 200, work)) > 0.87


def test_a_column_that_is_passed_over_leaves_the_tree_of_the_others():
    X, y = customers(3000, missing=0.6)
    model = assert_same_as_reference("C45Classifier", X, y, max_depth=3)
    without = C45Classifier(max_depth=3).fit(X[["a", "b"]], y)
    assert model.to_dict() == without.to_dict()
    assert model.get_n_leaves() > 2


@pytest.mark.parametrize(("levels", "rows"), [(100, 1000), (300, 12_000)])
def test_few_or_well_filled_levels_are_not_passed_over(levels, rows):
    level = pd.Series(np.arange(rows) % levels)
    X = {"level": level.astype(str).mask(level.index >= rows / 2)}
    assert C45Classifier(prune=None).fit(X, level % 2).get_n_leaves() == levels


@needs_memory_cap
def test_rows_that_reach_every_leaf_are_tallied_but_not_listed():
    setup = """
model = C45Classifier(n_jobs=1).fit(*shops(100_000, 5000))
X, y = shops(100_000, 5000, new=0.2)
"""
    work = """
rules = model.rules(X, y)
print(len(rules), round(sum(rules["rows"])))
for method in model.decision_path, model.node_shares:
    try:
        method(X)
    except MemoryError:
        print(method(X[:100]).shape[0])
"""
    assert run_capped(setup, 100, work) == ["5000", "100000", "100", "100"]


def test_rules_on_blended_rows_are_the_sums_of_their_shares():
    model = C45Classifier().fit(*shops(2000, 50))
    X, y = shops(20_000, 50, new=0.2)
    weights = np.arange(len(y)) % 3 / 2
    rules, shares = model.rules(X, y, weights), model.node_shares(X)
    assert shares.has_canonical_format
    shares = shares.toarray()[:, rules["leaf"]]
    is_right = y[:, None] == np.array(rules["prediction"])
    assert rules["rows"] == pytest.approx((weights > 0) @ shares)
    assert rules["confidence"] == pytest.approx(weights @ (shares * is_right) / (weights @ shares))


@needs_memory_cap
@pytest.mark.parametrize("missing", [0, 0.02])
def test_pruning_a_deep_tree_holds_each_row_once(missing):
    setup = f"X, y = day_and_night(365, {missing}); C45Classifier(n_jobs=1).fit(X[:999], y[:999])"
    work = "print(C45Classifier(n_jobs=1).fit(X, y).get_n_leaves())"
    assert run_capped(setup, 40, work) == ["731"]


@pytest.mark.parametrize("kernel", ["auto", "joint"])
@pytest.mark.parametrize("seed", range(4))
def test_raising_in_a_deep_tree_with_gaps(seed, kernel):
    random = np.random.default_rng(seed)
    position = np.arange(1500)
    y = (position // 60 % 2 == 0) ^ (random.random(1500) < 0.01 * seed)
    X = pd.DataFrame({"position": position, "other": random.integers(0, 3, 1500)})
    X = X.mask(random.random(X.shape) < 0.04)
    with forced_kernel(kernel):
        assert assert_same_as_reference("C45Classifier", X, y).get_depth() > 16


def test_id3_finds_every_day_and_night():
    X, y = day_and_night(365)
    model = ID3Classifier().fit(X, y)
    assert (model.get_n_leaves(), model.score(X, y)) == (731, 1)


def test_a_gap_between_id3s_intervals_is_explained():
    # Only `x` tells a from b, and only the left side has a row in the middle interval.
    x = np.r_[0:40, 80:120, 40:80].astype(float)
    left = pd.DataFrame({"side": "left", "x": [*x, *[None] * 120], "y": "c"})
    right = pd.DataFrame({"side": "right", "x": [*x[:80], None], "y": [*"a" * 40, *"b" * 41]})
    table = pd.concat([left, right])
    model = ID3Classifier().fit(table, "y")
    text = model.to_text()
    assert "x <= 39.5" in text
    assert "x > 79.5" in text
    assert "39.5 < x" not in text
    assert "An interval is left out where no training row at that node fell in it." in text
    assert "takes the answer of the node where it stops" in text
    assert list(model.predict(pd.DataFrame({"side": ["right"], "x": [60.0]}))) == ["b"]
    assert "left out" not in ID3Classifier().fit(right, "y").to_text()


@pytest.mark.parametrize("classes", [2, 3, 5])
def test_id3_bins_long_runs_of_classes_as_the_reference_does(classes):
    random = np.random.default_rng(classes)
    y = np.repeat(np.arange(30) % classes, random.integers(10, 90, 30))
    y[random.random(len(y)) < 0.03] = 0
    model = assert_same_as_reference("ID3Classifier", {"x": list(range(len(y)))}, y)
    assert model.get_n_leaves() > 10


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_ctrl_c_stops_id3_as_it_bins():
    script = """
import signal, numpy as np
from dtree_rs import ID3Classifier
signal.signal(signal.SIGINT, signal.default_int_handler)
x = np.arange(2_000_000)
try:
    print("fitting", flush=True)
    ID3Classifier(n_jobs=1).fit({str(name): x for name in range(100)}, x // 40 % 2)
except KeyboardInterrupt:
    print("stopped")
"""
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as child:
        try:
            child.stdout.readline()
            time.sleep(2)
            child.send_signal(signal.SIGINT)
            assert child.communicate(timeout=30)[0] == b"stopped\n"
        finally:
            child.kill()


@pytest.mark.parametrize("name", ESTIMATORS)
@pytest.mark.parametrize(("rows", "levels", "depth"), [(2000, 150, None), (70_000, 130, 12)])
def test_one_hot_rows_left_in_place_give_the_tree_of_rows_copied(name, rows, levels, depth):
    X, y = one_hot(rows, levels, noise=0.05)
    X["number"] = np.random.default_rng(0).random(rows)
    unpruned = {"prune": None} if name.startswith("CART") else {}
    model = getattr(dtree_rs, name)(max_depth=depth, **unpruned)
    in_place = model.fit(X, y.astype(int)).tree_
    with forced_kernel("dense"):
        assert_same_tree(in_place, model.fit(X, y.astype(int)).tree_)


@pytest.mark.parametrize("library", [dtree_rs, reference])
@pytest.mark.parametrize("scale", [1e20, 1e-30, 1e55])
def test_a_limit_on_leaves_gives_one_tree_at_any_scale(library, scale):
    random = np.random.default_rng(0)
    X = random.random((300, 3))
    y = np.exp(4 * X[:, 0]) + X[:, 1] + random.normal(size=300)
    scaled = library.CARTRegressor(max_leaf_nodes=8, prune=None).fit(X, y * scale)
    plain = CARTRegressor(max_leaf_nodes=8, prune=None).fit(X, y)
    assert np.array(scaled.predict(X)) / scale == pytest.approx(plain.predict(X))
