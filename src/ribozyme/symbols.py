"""The names by which generated code and the run time find each other."""

CALL, BACKWARD = "rz.call", "rz.backward"  # what a compiled function exports
ADDRESSES, CONSTRUCTORS = "rz.addresses", "rz.constructors"  # the tables that a library's core exports

# What prepared code calls, and `emit.runner` defines.
AT, AT_EXIT, THREAD_LOCAL, UNCAUGHT = "rz.at", "rz.atexit", "rz.thread_local", "rz.uncaught"
