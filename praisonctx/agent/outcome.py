"""Recording what one of the user's prompts does: its checkpoint, its result, and its last entry in the log."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from praisonctx.agent.conversation import Conversation
from praisonctx.agent.loop import Loop
from praisonctx.agent.refusals import error_to_report
from praisonctx.cancel import CancelToken
from praisonctx.errors import Interrupted, LimitError, PraisonError
from praisonctx.events import Event, Notice, RunFinished, RunResult, StageChanged, Subagent, ToolFinished
from praisonctx.runs.entries import MOST_FILES_LOGGED, End
from praisonctx.text import one_line, plural

_METRIC_OF_NOTICE = {
    "loop_warning": "loop_warnings",
    "loop": "loops",
    "recovery": "recoveries",
    "retry": "retries",
    "mask": "masks",
    "compaction": "compactions",
}
_METRICS = ("tool_calls", "tool_failures", "escalations", "subagents", "sub_calls", *_METRIC_OF_NOTICE.values())
_MOST_TOOLS_NAMED = 6
_LONGEST_FILE_LIST = 200


class Outcome:
    """The `result` of one prompt, and the `error` that ended it, if any."""

    def __init__(self, conversation: Conversation) -> None:
        self.result = RunResult(run_id=conversation.run.id, metrics=dict.fromkeys(_METRICS, 0))
        self.error: PraisonError | None = None
        self._conversation = conversation
        self._calls_by_tool: Counter[str] = Counter()
        self._artifacts_before = len(conversation.run.artifacts)
        self._usage_before = conversation.context.window.usage

    def count(self, event: Event) -> None:
        metrics = self.result.metrics
        match event:
            case ToolFinished():
                self._calls_by_tool[event.tool_name] += 1
                metrics["tool_calls"] += 1
                if event.failed:
                    metrics["tool_failures"] += 1
            case StageChanged():
                self.result.stage = event.stage
                if event.previous:
                    metrics["escalations"] += 1
            case Subagent(status="running"):
                metrics["subagents"] += 1
            case Notice(kind=kind) if kind in _METRIC_OF_NOTICE:
                metrics[_METRIC_OF_NOTICE[kind]] += 1

    @contextmanager
    def recording(self, text: str, loop: Loop, cancel: CancelToken) -> Iterator[None]:
        """Put a checkpoint around the prompt, and complete the result however it ends.

        Our own errors stop here, in `error`. Any other is raised, once the result has been emitted.
        """
        self._conversation.workspace.unanswered.clear()
        self._conversation.services.redactor.look_again_for_env_files()
        self._conversation.run.begin_checkpoint(text, loop.entry_id)
        try:
            yield
            self._conversation.workspace.questions.wait()  # for those of its jobs
        except PraisonError as error:
            self.error = error
        except KeyboardInterrupt:
            cancel.cancel()
            self.error = Interrupted("Interrupted.")
            raise
        except BaseException as error:
            self.error = PraisonError(f"{type(error).__name__}: {error}")
            raise
        finally:
            self._add_up(loop)
            self._set_status()
            if loop.has_recorded_prompt:
                self._log_end()
            self._conversation.emit(RunFinished(self.result))

    def answer(self) -> str:
        if self.error:
            raise self.error
        return self.result.result

    def _add_up(self, loop: Loop) -> None:
        run, result = self._conversation.run, self.result
        result.files_changed, result.beyond_undo = run.end_checkpoint()
        result.files_to_show = self._conversation.workspace.worth_naming(result.files_changed)
        result.result = result.result or loop.latest_text
        result.steps = loop.budget.steps
        result.usage = loop.budget.usage
        result.metrics["sub_calls"] = loop.sub_calls.made
        stored = run.artifacts[self._artifacts_before :]
        result.artifacts = list(dict.fromkeys(ref.id for ref in stored))
        run.warn_if_store_is_large(stored)

    def _set_status(self) -> None:
        error = self.error = error_to_report(self.error, self._conversation.workspace.unanswered)
        if error is None:
            return
        message = str(error)
        if isinstance(error, LimitError) and self._calls_by_tool:
            message += f" Done so far: {self._work_done()}."
        message = self._conversation.services.redactor.text(message)
        error.args = (message,)
        error.result = self.result
        self.result.status = error.status
        self.result.error = message
        self.result.exit_code = error.exit_code

    def _work_done(self) -> str:
        calls = [f"{name} ×{count}" for name, count in self._calls_by_tool.most_common(_MOST_TOOLS_NAMED)]
        parts = [plural(self.result.steps, "step"), ", ".join(calls)]
        if self.result.files_to_show:
            parts.append(f"changed {one_line(', '.join(self.result.files_to_show), _LONGEST_FILE_LIST)}")
        return "; ".join(parts)

    def _log_end(self) -> None:
        result = self.result
        changed = tuple(result.files_to_show[:MOST_FILES_LOGGED])
        self._conversation.context.record(End(result.status, changed, self._usage_before + result.usage, result.stage))
