"""Where a region lies: the loops and branches around it."""

from collections.abc import Iterator
from dataclasses import dataclass

from ..ir import Op, Region


@dataclass(frozen=True, eq=False)
class Site:
    region: Region
    op: Op | None = None  # the one that holds the region, unless that is the top or only a part of `outer`
    outer: Site | None = None

    def inside(self, op: Op) -> list[Site]:
        return [Site(region, op, self) for region in op.regions]

    def walk(self) -> Iterator[tuple[Op, Site]]:
        """Every operation inside with its site, in program order. Guards are not entered."""
        stack = [(op, self) for op in reversed(self.region.ops)]
        while stack:
            yield (found := stack.pop())
            op, site = found
            for inner in reversed(site.inside(op)) if op.regions and op.opcode != "guard" else ():
                stack += [(nested, inner) for nested in reversed(inner.region.ops)]

    def outwards(self, until: Site | None = None) -> Iterator[Site]:
        """This site and those around it."""
        site: Site | None = self
        while site and not (until and site.region is until.region):
            yield site
            site = site.outer

    @property
    def loop(self) -> Op | None:
        return self.op if self.op and self.op.opcode == "loop" else None
