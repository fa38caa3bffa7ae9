"""How many tokens each tool's result may take."""

from praisonctx.artifacts.refs import ArtifactMetadata
from praisonctx.artifacts.store import FileSystemArtifactStore
from praisonctx.config.defaults import Defaults
from praisonctx.config.options import ManagerConfig
from praisonctx.context.tokens import Allowance
from praisonctx.errors import UsageError
from praisonctx.text import byte_size, clip

TRUNCATED = "...[output truncated]..."
_LONGEST_TOKEN = 32  # bytes


def allowance_of(tokens: int) -> Allowance:
    """Return an allowance that only its tokens limit."""
    return Allowance(tokens * _LONGEST_TOKEN, tokens)


class ToolBudgets:
    """The part of `ContextManager` that needs no conversation."""

    def __init__(self, config: ManagerConfig, store: FileSystemArtifactStore) -> None:
        self.config = config
        self.store = store

    def set_tool_budget(self, name: str, max_tokens: int, protected: bool = False) -> None:
        """Limit one tool's results. A protected tool's are never masked, though the budget applies when they arrive."""
        if not isinstance(max_tokens, int) or max_tokens < 1:
            raise UsageError(f"A budget must be a whole number of tokens, at least 1, not {max_tokens!r}.")
        self.config.tool_budgets[name] = max_tokens
        if protected and name not in self.config.protected_tools:
            self.config.protected_tools.append(name)

    def get_tool_budget(self, name: str) -> int:
        return self.config.tool_budgets.get(name) or self.config.default_tool_output_max or Defaults.tool_output_tokens

    def truncate_tool_output(self, name: str, output: str) -> str:
        """Return `output` if it is within the tool's budget, else its start and the artifact that holds it all."""
        allowance = allowance_of(self.get_tool_budget(name))
        if allowance.fits(output):
            return self.store.redactor.text(output)
        ref = self.store.store(output, ArtifactMetadata(tool_name=name))
        ending = f"\n[Whole output: artifact {ref.id}]\n{TRUNCATED}"
        with self.store.open(ref) as file:
            start = file.read(0, allowance.max_bytes).decode(errors="ignore")
        text = allowance.fill(lambda room: clip(start, room - byte_size(ending)) + ending)
        if not text.endswith(ending):  # the budget is too small even for the handle, which matters most
            return ending.lstrip()
        return text
