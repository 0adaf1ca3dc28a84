"""Runs the stages in order, and keeps what they produce in a cache on disk."""
