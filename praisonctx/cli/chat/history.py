"""What was typed in earlier chats."""

from contextlib import suppress

from prompt_toolkit.history import FileHistory

from praisonctx import Agent


class PrivateHistory(FileHistory):
    """Saved with its secrets redacted, in a file that only the user can read."""

    def __init__(self, agent: Agent) -> None:
        super().__init__(agent.project.chat_history_file())
        self._agent = agent

    def store_string(self, string: str) -> None:
        with suppress(OSError):
            self._agent.project.chat_history_file(create=True)
            super().store_string(self._agent.redact(string))
