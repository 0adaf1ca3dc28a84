"""From our IR back to LLVM's, and from there to machine code."""
