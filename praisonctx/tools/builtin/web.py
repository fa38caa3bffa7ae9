"""Reading the web."""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from urllib.parse import quote, unquote, urljoin, urlsplit
lazy from email.message import Message
lazy from gzip import GzipFile
lazy from http.client import HTTPException, HTTPResponse
lazy from urllib import request

lazy from bs4 import BeautifulSoup
lazy from markdownify import MarkdownConverter

from praisonctx import __version__
from praisonctx.cancel import CancelToken, in_parallel
from praisonctx.errors import ToolError
from praisonctx.messages import Json
from praisonctx.redaction.restoring import restore_in_json
from praisonctx.text import human_size
from praisonctx.tools.tool import Tool, ToolContext, ToolResponse, tool
from praisonctx.workspace.hosts import endpoint_of
from praisonctx.workspace.permissions import Action

_MOST_REDIRECTS = 8
_MOST_BYTES = 50 * 10**6
_MOST_HTML_BYTES = 5 * 10**6
_TIMEOUT = 30  # seconds
_DEFAULT_PORTS = {"http": 80, "https": 443}
_REDIRECT_STATUSES = (301, 302, 303, 307, 308)
_URL_PUNCTUATION = "%/:?#[]@!$&'()*+,;="

_HOST_IN_URL = r"\bhttps?://([\w.:\[\]-]*[\w\]])"  # with its port, but not a sentence's full stop
_BARE_HOST = (
    r"(?<![\w@./-])"  # not part of an email address or a path
    r"((?:[a-z0-9-]{1,63}\.){1,6}(?:com|org|net|io|dev|gov|edu))"
    r"\b(?![.-]?\w)"  # and not the start of a longer name
)


def hosts_named_in(text: str) -> list[str]:
    """Return the hosts that the text names, in a URL or alone as in `example.com`."""
    if "." not in text and "://" not in text:  # saves compiling the regex
        return []
    matches = re.findall(f"(?i){_HOST_IN_URL}|{_BARE_HOST}", text)
    return [(in_url or bare).lower() for in_url, bare in matches]


@tool(effect="read")
def web_fetch(context: ToolContext, url: str) -> ToolResponse:
    """Fetch a page."""
    url = restore_in_json(context.store.redactor, url.strip())
    if "://" not in url:
        url = f"https://{url}"
    for _ in range(_MOST_REDIRECTS):
        _require_approval(url, context)
        # On another thread, so that cancelling need not wait for the server.
        status, headers, body = next(in_parallel([partial(_get, url)], context.cancel))
        is_redirect = status in _REDIRECT_STATUSES and headers["Location"]
        if not is_redirect:
            content = _readable(body, headers, url)
            return ToolResponse(content, f"HTTP {status} from {url}", failed=status >= 400, name=url)
        url = urljoin(url, headers["Location"])
    raise ToolError(f"Gave up after {_MOST_REDIRECTS} redirects.")


def search_tool(search: Callable[[str, CancelToken], list[Json]]) -> Tool:
    """Return a `web_search` tool that gets its results from `search`."""

    @tool(effect="read")
    def web_search(context: ToolContext, query: str) -> str:
        """Search the web."""
        results = search(query, context.cancel)
        if not results:
            return "No results."
        return "\n\n".join(f"{item['title']}\n{item['url']}\n{item['snippet']}" for item in results)

    return web_search


def _require_approval(url: str, context: ToolContext) -> None:
    """Raise ToolError unless `url` is a plain web address whose host the user allows."""
    parts = urlsplit(url)
    if parts.scheme not in _DEFAULT_PORTS or not parts.hostname or "@" in parts.netloc:
        raise ToolError(f"Only plain http and https addresses can be fetched, not {url[:200]}.")
    # Deny rules get the host and the port that would really be contacted.
    endpoint = endpoint_of(unquote(parts.netloc))
    host = f"[{endpoint.host}]" if ":" in endpoint.host else endpoint.host
    port = endpoint.port or _DEFAULT_PORTS[parts.scheme]
    context.workspace.permissions.refuse_if_denied(Action("fetch", f"{host}:{port}"))
    context.workspace.approve(Action("fetch", parts.netloc.lower(), "you have not named this host", url))


def _get(url: str) -> tuple[int, Message, bytes]:
    """Return the status, the headers and the body of one response, without following a redirect."""
    # With no handler for redirects or errors, an opener gives every response as it comes.
    opener = request.OpenerDirector()
    for handler in (request.ProxyHandler(), request.HTTPHandler(), request.HTTPSHandler()):
        opener.add_handler(handler)
    opener.addheaders = [("User-Agent", f"praisonctx/{__version__}"), ("Accept", "text/markdown, text/html, */*")]
    try:
        with opener.open(quote(url, safe=_URL_PUNCTUATION), timeout=_TIMEOUT) as response:
            body = _read_body(response)
    except (OSError, EOFError, HTTPException) as error:
        raise ToolError(f"Could not fetch {url}: {getattr(error, 'reason', error)}.") from error
    if len(body) > _MOST_BYTES:
        raise ToolError(f"{url} is larger than {human_size(_MOST_BYTES)}, the most that web_fetch takes.")
    return response.status, response.headers, body


def _read_body(response: HTTPResponse) -> bytes:
    """Return the body, reading at most one byte more than the limit, which shows that it is too large."""
    if response.headers.get("Content-Encoding") == "gzip":  # some servers compress unasked
        return GzipFile(fileobj=response).read(_MOST_BYTES + 1)
    body = response.read(_MOST_BYTES + 1)
    bytes_still_expected = response.length
    if bytes_still_expected and len(body) <= _MOST_BYTES:
        raise ConnectionError("the page was cut short")
    return body


def _readable(body: bytes, headers: Message, url: str) -> str | bytes:
    """Return HTML as Markdown, other content as text if its charset is known, and the rest as bytes."""
    charset = headers.get_content_charset()
    if "html" in headers.get_content_type() and len(body) <= _MOST_HTML_BYTES:
        return _html_to_markdown(body, charset, url)
    if charset:
        with suppress(LookupError):  # the charset does not exist
            return body.decode(charset, errors="replace")
    return body


def _html_to_markdown(html: bytes, charset: str | None, url: str) -> str:
    page = BeautifulSoup(html, "html.parser", from_encoding=charset)
    for clutter in page(["script", "style", "noscript", "svg", "template"]):
        clutter.decompose()
    for link in page("a", href=True):
        with suppress(ValueError):
            link["href"] = urljoin(url, str(link["href"]))
    return MarkdownConverter(heading_style="ATX", escape_underscores=False).convert_soup(page).strip()
