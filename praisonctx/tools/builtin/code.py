"""Running Python."""

from contextlib import closing

from praisonctx.errors import StorageError
from praisonctx.redaction.restoring import restore_in_python
from praisonctx.tools.builtin.shell import with_progress_events
from praisonctx.tools.tool import ToolContext, ToolResponse, tool


@tool
def execute_code(context: ToolContext, code: str) -> ToolResponse:
    """Python for large data; variables last. It has artifact(id).text() and llm_query_batched(prompts)."""
    workspace = context.workspace
    interpreter = context.interpreter
    code = restore_in_python(context.store.redactor, code)
    confinement = workspace.confine("execute_code", code=code)
    output = context.capture()
    write = with_progress_events(output, context)
    with closing(workspace.watch("execute_code", confinement)) as watch:
        try:
            problem = interpreter.run(code, confinement, watch, write, context.ask_model, context.cancel)
        except StorageError as error:
            problem = f"Stopped, and the variables are lost. {error}"
        finally:
            content = output.finish()
        watch.ask_if_blocked(output.tail)
        watch.conclude(bool(problem), output.tail)
    header = f"{problem}{watch.notes(bool(problem))}".lstrip()
    return ToolResponse(content, header, failed=bool(problem), changed=watch.changed)
