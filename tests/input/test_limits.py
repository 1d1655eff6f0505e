"""Past a stated limit, or out of memory, there is an error and never an abort."""

import subprocess
import sys

import numpy as np
import pytest
import scipy.sparse
from dtree_rs import C45Classifier, CARTClassifier, load


@pytest.mark.parametrize(
    ("shape", "message"), [((2**31, 1), "2147483648 rows"), ((2, 10**6 + 1), "1000001 columns")]
)
def test_a_vast_table_is_refused_unread(shape, message):
    with pytest.raises(ValueError, match=f"X has {message}, and the limit is"):
        CARTClassifier().fit(np.broadcast_to(0.0, shape), np.broadcast_to(0, shape[0]))


def test_a_sparse_matrix_too_large_to_be_dense():
    with pytest.raises(ValueError, match=r"sparse matrix of 100000 x 10000 cells.*limit"):
        CARTClassifier().fit(scipy.sparse.csr_array((100_000, 10_000)), np.zeros(100_000))


def test_the_most_classes():
    y = np.arange(10_001)
    assert CARTClassifier(prune=None).fit(y[1:, None] % 2, y[1:]).n_classes_ == 10_000
    with pytest.raises(ValueError, match="y has at least 10001 classes, and the limit is 10000"):
        CARTClassifier().fit(y[:, None] % 2, y)


def test_a_long_target_is_refused_by_its_first_rows():
    y = np.arange(300_000)
    with pytest.raises(ValueError, match="y has at least 20000 classes"):
        CARTClassifier().fit(y[:, None], y)


@pytest.mark.parametrize("kind", [C45Classifier, CARTClassifier])
def test_levels_times_classes(kind):
    rows = np.arange(20_000)
    with pytest.raises(ValueError, match="column 'id' has 20000 levels and y has 5000 classes"):
        kind().fit({"id": rows.astype(str)}, rows % 5000)


@pytest.mark.skipif(sys.platform != "linux", reason="needs files with holes")
def test_a_vast_model_file_is_refused_unread(tmp_path):
    with (tmp_path / "model.json").open("wb") as file:
        file.truncate(2**31 + 1)
    with pytest.raises(ValueError, match="the limit for a model is"):
        load(tmp_path / "model.json")


@pytest.mark.skipif(sys.platform != "linux", reason="needs RLIMIT_AS")
def test_work_too_large_for_memory_is_refused_and_the_model_kept():
    script = """
import resource, numpy as np, psutil
from dtree_rs import CARTClassifier
model = CARTClassifier(prune=None).fit(np.arange(2000)[:, None] % 2, np.arange(2000))
n = np.arange(200_000)
# With weights, even one thread needs more than the gigabyte that the allocator has reserved.
vast = {"level": (n % 6000).astype(str), "y": n % 10_000, "w": n % 2 + 0.5}
cap = psutil.Process().memory_info().vms + 2**27
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
many = np.zeros((1_000_000, 1))
for work in lambda: model.predict_proba(many), lambda: model.fit(vast, "y", "w"):
    try:
        work()
    except MemoryError:
        print(model.predict([[1]])[0])
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "1\n1\n"
