"""What one prompt may spend. A subagent's and a sub-call's spending counts towards it too."""

from __future__ import annotations

import threading

from praisonctx.errors import LimitError
from praisonctx.messages import Usage


class Budget:
    def __init__(
        self, max_steps: int, max_cost: float | None = None, max_tokens: int | None = None, parent: Budget | None = None
    ) -> None:
        self.steps, self.usage = 0, Usage()
        self._max_steps, self._max_cost, self._max_tokens, self._parent = max_steps, max_cost, max_tokens, parent
        self._unpriced = False
        self._lock: threading.RLock = parent._lock if parent else threading.RLock()

    @property
    def steps_left(self) -> int:
        own = self._max_steps - self.steps
        return min(own, self._parent.steps_left) if self._parent else own

    def take_step(self) -> None:
        """Call before each request to a model."""
        with self._lock:
            if self.steps >= self._max_steps:
                option = "max_steps_per_subagent" if self._parent else "--max-iterations"
                raise LimitError(f"Stopped at the limit of {self._max_steps} steps ({option}).")
            if self._max_cost is not None and self._unpriced:
                raise LimitError("Stopped: this model's price is unknown, so --max-cost cannot be kept.")
            if self._max_cost is not None and self.usage.cost and self.usage.cost >= self._max_cost:
                raise LimitError(
                    f"Stopped at ${self.usage.cost:.4f}, past the limit of ${self._max_cost:g} (--max-cost)."
                )
            tokens = self.usage.input_tokens - self.usage.cached_tokens + self.usage.output_tokens
            if self._max_tokens and tokens >= self._max_tokens:
                raise LimitError(
                    f"Stopped at {tokens:,} tokens, past the limit of {self._max_tokens:,} (max_tokens_per_subagent)."
                )
            if self._parent:
                self._parent.take_step()
            self.steps += 1

    def spend(self, usage: Usage) -> None:
        with self._lock:
            self.usage += usage
            self._unpriced |= usage.cost is None
            if self._parent:
                self._parent.spend(usage)
