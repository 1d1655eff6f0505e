"""ID3, C4.5 and CART decision trees with a Rust core."""
