"""Loads compiled code into the process, lays Python's values out for it, and calls it."""
