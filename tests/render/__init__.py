"""Text, pictures and HTML."""
