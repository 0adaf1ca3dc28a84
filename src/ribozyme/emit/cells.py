"""How a cell and a refusal are spelt in bits, which generated code and Python must agree on.

A cell is a word of proof and then a derivative, on the tape. Its tag is odd, so that the lowest byte is never zero, and
is otherwise a quarter of the proof's offset. The proof mixes the tag with the float, so that nothing passes for it.
"""

PROOF_BYTES, TAG_SHIFT, MIXER = 8, 2, 0x1E3779B97F4A7C15
MOST_TAPE = 1 << (32 + TAG_SHIFT)

# A `float` NaN whose low 16 bits are the number of a refusal. Arithmetic and conversions keep a NaN's bits.
REFUSAL_NAN, REFUSAL_NUMBERS = 0x7FED0000, 0xFFFF
