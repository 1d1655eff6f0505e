"""One implementation against another."""
