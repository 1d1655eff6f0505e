"""The tests. Being a package lets the benchmarks import their tables."""
