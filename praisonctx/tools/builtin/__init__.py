"""The command's set of tools."""

from praisonctx.tools.builtin.files import file_edit, file_read, file_write
from praisonctx.tools.builtin.search import file_search
from praisonctx.tools.builtin.shell import shell
from praisonctx.tools.builtin.web import web_fetch
from praisonctx.tools.jobs import job_stop, job_wait
from praisonctx.tools.tool import Tool


def coding_tools() -> list[Tool]:
    return [file_read, file_write, file_edit, file_search, shell, job_wait, job_stop, web_fetch]
