"""Running Python."""

from contextlib import closing

from praisonctx.errors import StorageError
from praisonctx.redaction.restoring import restore_in_python
from praisonctx.tools.interpreter import CODE_FAILED
from praisonctx.tools.tool import ToolContext, ToolResponse, tool


@tool
def execute_code(context: ToolContext, code: str) -> ToolResponse:
    """Python for large data; variables last. It has artifact(id).text() and llm_query_batched(prompts)."""
    workspace = context.workspace
    interpreter = context.interpreter
    written, code = code, restore_in_python(context.store.redactor, code)
    confinement = workspace.confine("execute_code", code=code)
    follower = context.follower(written)
    output = follower.output
    is_cut_off = True
    with closing(workspace.watch("execute_code", confinement)) as watch:
        try:
            problem = interpreter.run(code, confinement, watch, follower, context.ask_model, context.cancel)
            is_cut_off = problem not in ("", CODE_FAILED)
        except StorageError as error:
            problem = f"Stopped, and the variables are lost. {error}"
        finally:
            content = follower.finish(is_cut_off)
        watch.ask_if_blocked(output.tail)
        watch.conclude(bool(problem), output.tail)
    header = f"{problem}{watch.notes(bool(problem))}".lstrip()
    return ToolResponse(content, header, failed=bool(problem), changed=watch.changed, undecoded=output.start)
