"""What each pointer may point to, what lies there, and which of it carries a derivative."""

from .activity import Activity
from .boundary import Area, Boundary, Field
from .carriers import Part
from .classes import Access, MemoryClass
from .memory import Memory
from .propagation import analyse_memory
from .spans import Span

__all__ = ["Access", "Activity", "Area", "Boundary", "Field", "Memory", "MemoryClass", "Part", "Span", "analyse_memory"]
