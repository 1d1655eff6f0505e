"""Views and exports of a fitted tree. Each reads only `dtree_rs.tree`."""
