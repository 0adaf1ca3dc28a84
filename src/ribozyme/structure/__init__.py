"""From graphs of blocks to nested loops and branches, in a canonical form."""

from .program import Program, structure_program

__all__ = ["Program", "structure_program"]
