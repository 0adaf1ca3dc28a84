"""LLVM itself, through llvmlite, and the syntax of its text."""
