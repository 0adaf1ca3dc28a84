"""What a run finds, and the JSON file that keeps it."""

import json
import statistics
from dataclasses import asdict, dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Result:
    build: str
    seconds: float
    peak_bytes: int  # of the whole process so far; it means something in reverse mode, which goes first
    error: float  # relative to finite differences


@dataclass(frozen=True)
class Row:
    kernel: str
    language: str
    group: str
    mode: str
    size: str
    function_seconds: float
    results: dict[str, Result | None]  # by contender; None where no build was right

    @property
    def title(self) -> str:
        return self.kernel if self.language == "C" else f"{self.kernel} ({self.language})"

    def ratio(self, rival: str) -> float | None:
        """Above 1 where ribozyme is faster."""
        ours, theirs = self.results.get("ribozyme"), self.results.get(rival)
        return theirs.seconds / ours.seconds if ours and theirs else None


@dataclass(frozen=True)
class Startup:
    """Seconds to a first gradient; None where that failed or was not tried."""

    kernel: str
    language: str
    cold: float | None
    warm: float | None
    enzyme: float | None  # from the source to a shared library, for the build that is quicker to make


@dataclass
class Run:
    processor: str
    notes: list[str] = field(default_factory=list)
    rows: list[Row] = field(default_factory=list)
    startups: list[Startup] = field(default_factory=list)

    def save(self, path: Path) -> None:
        path.write_text(json.dumps(asdict(self), indent=1) + "\n")

    @classmethod
    def load(cls, path: Path) -> Run:
        def row(record: dict) -> Row:
            results = {contender: result and Result(**result) for contender, result in record["results"].items()}
            return Row(**record | {"results": results})

        saved = json.loads(path.read_text())
        startups = [Startup(**record) for record in saved["startups"]]
        return cls(saved["processor"], saved["notes"], [row(record) for record in saved["rows"]], startups)


def ratios(rows: list[Row], rival: str) -> list[float]:
    return [ratio for row in rows if (ratio := row.ratio(rival))]


def mean_ratio(rows: list[Row], rival: str) -> float | None:
    found = ratios(rows, rival)
    return statistics.geometric_mean(found) if found else None
