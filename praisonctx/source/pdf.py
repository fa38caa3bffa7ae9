"""The text of a PDF."""

import logging
from collections.abc import Callable
from io import BytesIO

from pypdf import PdfReader
from pypdf.errors import FileNotDecryptedError

from praisonctx.errors import Interrupted, ToolError

logging.getLogger("pypdf").addHandler(logging.NullHandler())  # or it prints each flaw of a file that it can read


def text_of(name: str, data: bytes, check_cancel: Callable[[], None]) -> str:
    """Return the text of each page under its number."""
    pages = []
    try:
        for page in PdfReader(BytesIO(data)).pages:
            check_cancel()
            pages.append(page.extract_text().strip())
    except Interrupted:
        raise
    except FileNotDecryptedError as error:
        raise ToolError(f"{name} is a PDF that needs a password.") from error
    except Exception as error:  # a damaged file can make the library raise nearly anything
        raise ToolError(f"{name} cannot be read as a PDF: {error}") from error
    if not any(pages):
        raise ToolError(f"{name} is a PDF with no text, such as a scan. Turn its pages into images to see them.")
    return "".join(f"[Page {number}]\n{text}\n" for number, text in enumerate(pages, 1))
