"""What the benchmarks share: warm timing, optional peers, resumable results and tables."""

import hashlib
import importlib
import importlib.metadata
import json
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

import interplay

RESULTS = Path(__file__).parent / "results"


def best_time(call: Callable[[], object], repeats: int = 5, budget: float = 20.0) -> float:
    """Give the fastest of several calls after one to warm up; slow calls are repeated less."""
    call()
    times: list[float] = []
    while len(times) < repeats and sum(times) < budget:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def peer(module: str) -> ModuleType | None:
    """Import a peer, or report it as skipped."""
    try:
        return importlib.import_module(module)
    except ImportError:
        print(f"skipped: {module} is not installed")
        return None


class Journal:
    """Results appended to a file as they come, so that an interrupted run resumes."""

    def __init__(self, name: str) -> None:
        RESULTS.mkdir(exist_ok=True)
        self.path = RESULTS / f"{name}.jsonl"
        lines = self.path.read_text().splitlines(keepends=True) if self.path.exists() else []
        whole = [line for line in lines if line.endswith("\n")]
        if whole != lines:
            self.path.write_text("".join(whole))
        self.results: dict[str, Any] = dict(map(json.loads, whole))

    def get(self, key: str, measure: Callable[[], Any]) -> Any:
        """Give the recorded result for the key, measuring it first if there is none."""
        if key not in self.results:
            self.results[key] = measure()
            with self.path.open("a") as file:
                file.write(json.dumps([key, self.results[key]]) + "\n")
        return self.results[key]


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a Markdown table, ready for the docs."""
    print("\n| " + " | ".join(header) + " |")
    print("|---|" + "--:|" * (len(header) - 1))
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |")


def code_version(package: str) -> str:
    """Name the code behind a result: a peer's version, or a hash of all interplay's source."""
    if package != "interplay":
        return importlib.metadata.version(package)
    digest = hashlib.sha256()
    for path in sorted(Path(interplay.__file__).parent.rglob("*.py")):
        digest.update(path.read_bytes())
    return digest.hexdigest()[:12]
