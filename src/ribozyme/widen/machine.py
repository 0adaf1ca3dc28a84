"""What the processor offers."""

from collections.abc import Callable
from dataclasses import dataclass, field

from ..ir import Scalar
from ..maths import approximations
from ..maths.floats import Approximation


@dataclass(frozen=True)
class Machine:
    register_bits: int
    has_masks: bool  # on loads and stores
    formulas: dict[str, Callable[..., Approximation]] = field(repr=False)

    @property
    def has_cheap_masks(self) -> bool:
        """With AVX2, a masked store can take as long as ten plain ones."""
        return self.register_bits == 512

    @property
    def registers(self) -> int:
        return 32 if self.register_bits == 512 else 16

    def lanes(self, type: Scalar) -> int:
        return self.register_bits // type.bits

    @staticmethod
    def offering(features: frozenset[str], exact_maths: bool) -> Machine:
        """`features` are LLVM's names for them."""
        bits = 512 if "avx512f" in features else 256 if "avx2" in features else 128
        can_fuse = not features.isdisjoint(("fma", "neon"))
        return Machine(bits, bits > 128, approximations(features) if can_fuse and not exact_maths else {})
