"""Reads the command's data files through DuckDB, and works out the types of their columns."""
