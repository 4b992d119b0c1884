"""The driver's view of the training ranks: which are stepping, and which one really failed.

When one rank fails the others fail too, in their next all-reduce, and Horovod may blame any of them.
"""

import signal
import time
from dataclasses import dataclass, field

from qe_spark.errors import QeError

# After a first failure, how long the other ranks get to say what they saw.
GRACE_SECONDS = 2
# Signs of life come every second, so a rank this quiet is frozen or cut off.
SILENCE_SECONDS = 5
EXECUTOR_LOST = -1


@dataclass(frozen=True)
class Pulse:
    """A rank's sign of life."""

    rank: int
    place: str
    steps: int
    waiting: bool  # In an all-reduce, for the others.


@dataclass
class Supervisor:
    workers: int
    stall_seconds: float
    pulses: dict[int, Pulse] = field(default_factory=dict)
    heard_at: dict[int, float] = field(default_factory=dict)
    errors: list[Exception] = field(default_factory=list)
    exit_codes: dict[int, int] = field(default_factory=dict)
    stepped_at: float | None = None
    failed_at: float | None = None

    def hear(self, pulse: Pulse) -> None:
        earlier = self.pulses.get(pulse.rank)
        self.pulses[pulse.rank], self.heard_at[pulse.rank] = pulse, time.monotonic()
        if earlier is None or earlier.steps != pulse.steps:
            self.stepped_at = time.monotonic()

    def exited(self, rank: int, code: int) -> None:
        if code:
            self.exit_codes[rank] = code
            self.failed_at = self.failed_at or time.monotonic()

    def failure(self, *, ended: bool = False) -> Exception | None:
        """Why training must stop, if it must."""
        now = time.monotonic()
        if self.errors:
            return self.errors[0]
        if self.failed_at and (ended or now > self.failed_at + GRACE_SECONDS):
            return self._death()
        if self.stepped_at and now > self.stepped_at + self.stall_seconds:
            return self._stall(now)
        return None

    def _death(self) -> QeError:
        def is_consequence(rank: int) -> bool:
            return self.exit_codes[rank] in (1, 128 + signal.SIGABRT)

        rank = min(self.exit_codes, key=is_consequence)
        code = self.exit_codes[rank]
        if code == EXECUTOR_LOST:
            cause = "was lost with its Spark task"
        elif code - 128 in list(signal.Signals):
            cause = f"was killed by {signal.Signals(code - 128).name}"
            cause += ", perhaps for want of memory" if code - 128 == signal.SIGKILL else ""
        else:
            cause = f"ended with exit code {code}"
        return QeError(f"Training stopped: {self._name(rank)} {cause}.")

    def _stall(self, now: float) -> QeError:
        def is_waiting(rank: int) -> bool:
            heard = rank in self.pulses and now < self.heard_at[rank] + SILENCE_SECONDS
            return heard and self.pulses[rank].waiting

        late = [rank for rank in range(self.workers) if not is_waiting(rank)]
        who = " and ".join(map(self._name, late)) or "the network between the ranks"
        return QeError(
            f"Training stopped: {who} hung, with no step for {self.stall_seconds:g} seconds. "
            "If steps can take that long, raise QE_SPARK_STALL_SECONDS."
        )

    def _name(self, rank: int) -> str:
        return f"rank {rank} ({self.pulses[rank].place})" if rank in self.pulses else f"rank {rank}"
