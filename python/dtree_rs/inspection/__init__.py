"""Questions about a fitted model: its rules, and why a row gets its prediction."""
