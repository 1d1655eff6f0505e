"""Rules, explanations and measures."""
