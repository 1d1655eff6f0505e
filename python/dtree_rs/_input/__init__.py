"""Turns whatever users hand over into the core's columns."""
