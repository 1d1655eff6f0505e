"""A fitted tree as people read it: text, Graphviz, pictures and HTML."""
