"""The tools that we ship."""

from praisonctx.tools.builtin.files import file_edit, file_write
from praisonctx.tools.builtin.reading import file_read
from praisonctx.tools.builtin.search import file_search
from praisonctx.tools.builtin.shell import job_stop, job_wait, shell
from praisonctx.tools.builtin.web import web_fetch
from praisonctx.tools.tool import Tool


def coding_tools() -> list[Tool]:
    """Return the command's set of tools: files, search, shell, jobs and `web_fetch`."""
    return [file_read, file_write, file_edit, file_search, shell, job_wait, job_stop, web_fetch]
