"""Functions that are known by name, because the code that computes them has the wrong derivative, or none.

`prepare.named` sets each such function aside before inlining, and `read.named` attaches its rule.
"""

from . import boost, standard
from .table import RULES, SAME_AS, Result, Rule

__all__ = ["RULES", "SAME_AS", "Result", "Rule", "boost", "standard"]
