"""Run a test on both implementations."""

import dtree_rs
import pytest
from dtree_rs import reference

from tests.support.datasets import INDEX, oracle_files

REFERENCE_MAX_ROWS = 1000

on_both = pytest.mark.parametrize("library", [dtree_rs, reference], ids=["core", "reference"])


def oracle_cases(*programs):
    """Give the core every outside tree of these programs, and the slow reference the small ones."""
    cases = [
        pytest.param(library, name, program, file, id=f"{label}-{name}-{program}")
        for label, library in (("core", dtree_rs), ("reference", reference))
        for program in programs
        for name, file in oracle_files(program).items()
        if library is dtree_rs or INDEX[name]["rows"] <= REFERENCE_MAX_ROWS
    ]
    return pytest.mark.parametrize(("library", "name", "program", "file"), cases)
