"""What Linux knows of the processor and of this process."""

import platform
from pathlib import Path


def proc_field(file: str, key: str) -> str | None:
    fields = (line.partition(":") for line in Path("/proc", file).read_text().splitlines())
    return next((value.strip() for name, _, value in fields if name.strip() == key), None)


def processor() -> str:
    return proc_field("cpuinfo", "model name") or platform.machine()


def peak_bytes() -> int:
    """Not by getrusage, whose peak starts at the parent's."""
    return int(proc_field("self/status", "VmHWM").removesuffix("kB")) * 1024
