"""What a fit may spend."""

from dataclasses import dataclass, replace
from typing import Self

from interplay.runtime.budgets import Deadline


@dataclass(frozen=True)
class Limits:
    """A deadline, bytes for what is fitted, and threads."""

    deadline: Deadline
    memory: int
    threads: int

    @property
    def effort(self) -> float:
        """A factor for work that cannot be cut short once begun: 1, or less in the last second."""
        return min(1.0, self.deadline.remaining)

    def share(self, time: float = 1.0, memory: float = 1.0) -> Self:
        """Allow one stage these fractions of the time left and of the memory."""
        return replace(self, deadline=self.deadline.share(time), memory=int(self.memory * memory))
