"""Forward and reverse mode. Both rewrite the functions of a program in place, and give ordinary functions of our IR."""

from .modes import Derivative, Setting, forward_mode, reverse_mode

__all__ = ["Derivative", "Setting", "forward_mode", "reverse_mode"]
