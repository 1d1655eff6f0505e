"""The `dtree` command."""
