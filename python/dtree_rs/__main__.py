"""`python -m dtree_rs` is the `dtree` command."""

from dtree_rs.cli import main

if __name__ == "__main__":
    raise SystemExit(main())
