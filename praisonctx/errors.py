"""Every failure that we expect. Each message names its cause and is fit to show as it is."""

lazy from praisonctx.events import RunResult


class PraisonError(Exception):
    """The base of our errors. `result` holds what a run had done when this error ended it."""

    exit_code = 1
    status = "error"
    result: RunResult | None = None


class UsageError(PraisonError, ValueError):
    """An option, a setting or an argument is wrong."""

    exit_code = 2
    status = "usage_error"


class ArtifactError(UsageError):
    """No such artifact, or a range or pattern that makes no sense."""


class StorageError(PraisonError):
    """The store cannot take more: its disk is full or read-only, or one output passed the cap."""


class ProviderError(PraisonError):
    """The model could not be reached, or gave no usable reply."""

    exit_code = 3
    status = "provider_error"


class ContextOverflowError(ProviderError):
    """The provider says that the request is too long. `window` is its limit in tokens, if it gave one."""

    def __init__(self, message: str, window: int | None = None) -> None:
        super().__init__(message)
        self.window = window


class StaleReasoningError(ProviderError):
    """The provider refuses earlier reasoning, whose signature covers a conversation that has since changed."""


class LimitError(PraisonError):
    """A limit on steps, cost, tokens or the window stopped the run."""

    exit_code = 4
    status = "limit"


class LoopError(LimitError):
    """The model kept repeating itself. `partial` is the text of a reply that had to be cut off."""

    status = "loop"

    def __init__(self, message: str, partial: str = "") -> None:
        super().__init__(message)
        self.partial = partial


class ApprovalError(PraisonError):
    """An action needed approval and nobody could be asked."""

    exit_code = 5
    status = "needs_approval"


class Interrupted(PraisonError):
    """The run was cancelled."""

    exit_code = 130
    status = "interrupted"


class ToolError(PraisonError):
    """A call failed. The model reads the message, so it should say what to do instead."""
