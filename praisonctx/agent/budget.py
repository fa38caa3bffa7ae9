"""What one prompt may spend."""

import threading

from praisonctx.errors import LimitError
from praisonctx.messages import Usage


class Budget:
    """Counts steps, tokens and cost against their limits. What a subagent spends counts for its `parent` too."""

    def __init__(
        self, max_steps: int, max_cost: float | None = None, max_tokens: int | None = None, parent: Budget | None = None
    ) -> None:
        self.steps = 0
        self.usage = Usage()
        self._max_steps = max_steps
        self._max_cost = max_cost
        self._max_tokens = max_tokens
        self._parent = parent
        self._has_unpriced_step = False
        self._lock: threading.RLock = parent._lock if parent else threading.RLock()

    @property
    def steps_left(self) -> int:
        own = self._max_steps - self.steps
        return min(own, self._parent.steps_left) if self._parent else own

    def take_step(self) -> None:
        """Count one request to a model, or raise `LimitError` if it may not be made."""
        with self._lock:
            self._check_steps()
            self._check_cost()
            self._check_tokens()
            if self._parent:
                self._parent.take_step()
            self.steps += 1

    def spend(self, usage: Usage) -> None:
        with self._lock:
            self.usage += usage
            if usage.cost is None:
                self._has_unpriced_step = True
            if self._parent:
                self._parent.spend(usage)

    def _check_steps(self) -> None:
        if self.steps >= self._max_steps:
            option = "max_steps_per_subagent" if self._parent else "--max-iterations"
            raise LimitError(f"Stopped at the limit of {self._max_steps} steps ({option}).")

    def _check_cost(self) -> None:
        cost, limit = self.usage.cost, self._max_cost
        if limit is None:
            return
        if self._has_unpriced_step:
            raise LimitError("Stopped: this model's price is unknown, so --max-cost cannot be kept.")
        if cost and cost >= limit:
            raise LimitError(f"Stopped at ${cost:.4f}, past the limit of ${limit:g} (--max-cost).")

    def _check_tokens(self) -> None:
        tokens = self.usage.input_tokens - self.usage.cached_tokens + self.usage.output_tokens
        limit = self._max_tokens
        if limit and tokens >= limit:
            raise LimitError(f"Stopped at {tokens:,} tokens, past the limit of {limit:,} (max_tokens_per_subagent).")
