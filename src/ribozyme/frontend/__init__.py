"""From users' files to unoptimised LLVM IR, and the signatures of the functions in it."""
