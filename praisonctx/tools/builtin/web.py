"""Reading the web."""

from __future__ import annotations

import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING
from urllib.parse import quote, urljoin, urlsplit

from praisonctx import __version__
from praisonctx.cancel import CancelToken, in_parallel
from praisonctx.errors import ToolError
from praisonctx.messages import Json
from praisonctx.text import human_size
from praisonctx.tools.tool import Tool, ToolContext, ToolResponse, tool
from praisonctx.workspace.permissions import Action

if TYPE_CHECKING:
    from email.message import Message

_MOST_REDIRECTS = 8
_MOST_BYTES = 50 * 10**6
_MOST_HTML_BYTES = 5 * 10**6
_TIMEOUT = 30
_NAMED = r"(?i)\bhttps?://([\w.:\[\]-]*[\w\]])|(?<![\w@./-])((?:[a-z0-9-]{1,63}\.){1,6}(?:com|org|net|io|dev|gov|edu))\b(?![.-]?\w)"


def hosts_named_in(text: str) -> list[str]:
    return [(url or bare).lower() for url, bare in re.findall(_NAMED, text)] if "." in text or "://" in text else []


@tool(effect="read")
def web_fetch(context: ToolContext, url: str) -> ToolResponse:
    """Fetch a web page as Markdown."""
    url = url.strip() if "://" in url else f"https://{url.strip()}"
    for _ in range(_MOST_REDIRECTS):
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname or "@" in parts.netloc:
            raise ToolError(f"Only plain http and https addresses can be fetched, not {url[:200]}.")
        context.workspace.approve(Action("fetch", parts.netloc.lower(), "you have not named this host", url))
        status, headers, body = next(in_parallel([partial(_get, url)], context.cancel))
        if status not in (301, 302, 303, 307, 308) or not headers["Location"]:
            content = _readable(body, headers, url)
            return ToolResponse(content, f"HTTP {status} from {url}", failed=status >= 400, name=url)
        url = urljoin(url, headers["Location"])
    raise ToolError(f"Gave up after {_MOST_REDIRECTS} redirects.")


def search_tool(search: Callable[[str, CancelToken], list[Json]]) -> Tool:
    @tool(effect="read")
    def web_search(context: ToolContext, query: str) -> str:
        """Search the web."""
        results = search(query, context.cancel)
        return "\n\n".join(f"{item['title']}\n{item['url']}\n{item['snippet']}" for item in results) or "No results."

    return web_search


def _get(url: str) -> tuple[int, Message, bytes]:
    """An opener with no handler for redirects or errors gives every response as it comes."""
    from gzip import GzipFile
    from http.client import HTTPException
    from urllib import request

    opener = request.OpenerDirector()
    for handler in (request.ProxyHandler(), request.HTTPHandler(), request.HTTPSHandler()):
        opener.add_handler(handler)
    opener.addheaders = [("User-Agent", f"praisonctx/{__version__}"), ("Accept", "text/markdown, text/html, */*")]
    try:
        with opener.open(quote(url, safe="%/:?#[]@!$&'()*+,;="), timeout=_TIMEOUT) as response:
            packed = response.headers.get("Content-Encoding") == "gzip"  # some servers do so unasked
            body = (GzipFile(fileobj=response) if packed else response).read(_MOST_BYTES + 1)
            if response.length and not packed and len(body) <= _MOST_BYTES:
                raise ConnectionError("the page was cut short")
    except (OSError, EOFError, HTTPException) as error:
        raise ToolError(f"Could not fetch {url}: {getattr(error, 'reason', error)}.") from error
    if len(body) > _MOST_BYTES:
        raise ToolError(f"{url} is larger than {human_size(_MOST_BYTES)}, the most that web_fetch takes.")
    return response.status, response.headers, body


def _readable(body: bytes, headers: Message, url: str) -> str | bytes:
    if "html" not in headers.get_content_type() or len(body) > _MOST_HTML_BYTES:
        with suppress(LookupError):  # no charset, or one that does not exist
            return body.decode(headers.get_content_charset() or "unknown", errors="replace")
        return body
    from bs4 import BeautifulSoup
    from markdownify import MarkdownConverter

    page = BeautifulSoup(body, "html.parser", from_encoding=headers.get_content_charset())
    for clutter in page(["script", "style", "noscript", "svg", "template"]):
        clutter.decompose()
    for link in page("a", href=True):
        with suppress(ValueError):
            link["href"] = urljoin(url, str(link["href"]))
    return MarkdownConverter(heading_style="ATX", escape_underscores=False).convert_soup(page).strip()
