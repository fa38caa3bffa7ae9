"""How many tokens each tool's result may take."""

from __future__ import annotations

from praisonctx.artifacts.refs import ArtifactMetadata
from praisonctx.artifacts.store import FileSystemArtifactStore
from praisonctx.config.options import ManagerConfig
from praisonctx.context.tokens import Allowance
from praisonctx.errors import UsageError
from praisonctx.text import byte_size, clip

DEFAULT_BUDGET = 10_000
TRUNCATED = "...[output truncated]..."
_MOST_BYTES_A_TOKEN = 32


class ToolBudgets:
    def __init__(self, config: ManagerConfig, store: FileSystemArtifactStore) -> None:
        self.config, self.store = config, store

    def set_tool_budget(self, name: str, max_tokens: int, protected: bool = False) -> None:
        """A protected tool's results are never masked. Its budget still applies when they arrive."""
        if not isinstance(max_tokens, int) or max_tokens < 1:
            raise UsageError(f"A budget must be a whole number of tokens, at least 1, not {max_tokens!r}.")
        self.config.tool_budgets[name] = max_tokens
        if protected and name not in self.config.protected_tools:
            self.config.protected_tools.append(name)

    def get_tool_budget(self, name: str) -> int:
        return self.config.tool_budgets.get(name) or self.config.default_tool_output_max or DEFAULT_BUDGET

    def truncate_tool_output(self, name: str, output: str) -> str:
        """`output` if it is within the tool's budget; else its start, and the artifact that holds it all."""
        budget = self.get_tool_budget(name)
        allowance = Allowance(budget * _MOST_BYTES_A_TOKEN, budget)
        if allowance.fits(output):
            return self.store.redactor.text(output)
        ref = self.store.store(output, ArtifactMetadata(tool_name=name))
        ending = f"\n[Whole output: artifact {ref.id}]\n{TRUNCATED}"
        with self.store.open(ref) as file:
            start = file.read(0, allowance.max_bytes).decode(errors="ignore")
        text = allowance.fill(lambda room: clip(start, room - byte_size(ending)) + ending)
        return text if text.endswith(ending) else ending.lstrip()

    def _allowance(self, name: str, most_tokens: int) -> Allowance:
        tokens = min(self.get_tool_budget(name), most_tokens)
        queue = self.store.config
        return Allowance(queue.inline_max_bytes if queue.enabled else tokens * _MOST_BYTES_A_TOKEN, tokens)
