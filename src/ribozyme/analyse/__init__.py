"""What each pointer may point to, what lies there, and which of it carries a derivative."""

from .activity import Activity
from .carriers import Part
from .classes import Access, MemoryClass
from .memory import Memory
from .propagation import analyse_memory

__all__ = ["Access", "Activity", "Memory", "MemoryClass", "Part", "analyse_memory"]
