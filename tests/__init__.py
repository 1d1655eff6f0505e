"""The tests. Those directly in this folder check the package as a whole."""
