"""The defaults that more than one place needs. This imports nothing, so that `--help` can show them quickly."""

from typing import Final


class Defaults:
    """What holds where nothing is set."""

    permissions: Final = "auto"
    max_iterations: Final = 100
    doom_loop_threshold: Final = 3
    auto_escalate: Final = True
    inline_max_kb: Final = 32
    redact_secrets: Final = True
    tool_output_tokens: Final = 10_000
    context_window: Final = 128_000  # tokens, for a model whose window nobody states
    keep_warm: Final = 600  # seconds
    stall_timeout: Final = 120  # seconds
    lines: Final = 50  # for head and tail
    matches: Final = 50  # for grep
