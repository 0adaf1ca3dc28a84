"""Shapes LLVM IR for reading, with LLVM's own passes where they keep derivatives intact."""
