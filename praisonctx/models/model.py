"""A model: one streamed request, tried again when that could help."""

import json
import socket
import ssl
import time
from functools import cached_property
from http import HTTPStatus
from http.client import HTTPException, HTTPResponse
from itertools import count
from urllib.parse import urlsplit

from praisonctx import __version__
from praisonctx.cancel import CancelToken
from praisonctx.config.defaults import Defaults
from praisonctx.config.options import ModelConfig
from praisonctx.errors import ProviderError
from praisonctx.events import Emit, Notice, ReasoningDelta
from praisonctx.messages import AssistantMessage, Json, Reply, Request, Usage
from praisonctx.models import catalog
from praisonctx.models.decoder import ABORTED, Decoder
from praisonctx.models.failures import Transient, failure, failure_in_stream
from praisonctx.models.helper_link import HelperLink
from praisonctx.models.probe import OLLAMA_URL, Probe
from praisonctx.models.quirks import adapt
from praisonctx.models.retries import ShownText, wait_before_retry
from praisonctx.models.routing import route
from praisonctx.models.transport import Transport, basic_auth, connect_to, events
from praisonctx.models.wire import encode_request
from praisonctx.text import decode

EMBEDDED_WINDOW = 8192
_FIRST_TIMEOUT_FACTOR = 5  # reading a long prompt, or thinking, takes this many times longer than a pause in a reply
_EMBEDDED_TIMEOUT_FACTOR = 4  # the embedded model gets this many times longer again
_FEW_RETRIES = 2  # for a failure that is slow to show, or unlikely to pass
_LONGEST_ERROR_BODY = 100_000


class Model:
    """Sends requests to one model, either directly or through the helper process."""

    def __init__(self, config: ModelConfig) -> None:
        self.config = config
        self.route = route(config)
        self.name = self.route.name
        self._headers = {"User-Agent": f"praisonctx/{__version__}"}
        self._helper: HelperLink | None = None
        if self.route.way == "direct":
            url = self.route.base_url or ""
            self._transport = Transport(lambda: connect_to(url))
            self._path = _completions_path(url)
            self._headers |= _authorization(url, self.route.api_key)
        else:
            self._helper = HelperLink(self.route, config.keep_warm)
            self._transport = Transport(self._helper.connect)
            self._path = "/chat"

    @cached_property
    def facts(self) -> Json:
        """Return the model's entry in the catalog, which is empty for a model that it does not know."""
        if self.route.way == "embedded":
            return {}
        return catalog.entry(self.name)

    @cached_property
    def window(self) -> int:
        """Return the most tokens that a request and its reply may take."""
        if self.config.context_window:
            return self.config.context_window
        if self.route.way == "embedded":
            return EMBEDDED_WINDOW
        if self.route.is_ollama:
            url = self.route.base_url or self.config.environment().get("OLLAMA_API_BASE") or OLLAMA_URL
            name = self.route.wire_name.partition("/")[2]
            return Probe(url, name, self._headers).ollama_window()
        if known := self.facts.get("max_input_tokens"):
            return int(known)
        if self.route.way == "direct" and self.route.base_url:
            probe = Probe(self.route.base_url, self.route.wire_name, self._headers)
            if served := probe.served_window():
                return served
        return Defaults.context_window

    @property
    def sees_images(self) -> bool:
        """Return whether the model takes images. One that the catalog does not know is assumed to."""
        if self.route.way == "embedded":
            return False
        if not self.facts:
            return True
        return bool(self.facts.get("supports_vision"))

    def warm_up(self) -> None:
        """Start loading litellm now, so that the first request waits less."""
        if self._helper and self.route.way == "litellm":
            self._helper.connect().close()

    def complete(self, request: Request, emit: Emit, cancel: CancelToken) -> Reply:
        """Return the model's reply, emitting its text as it arrives and retrying after a transient failure."""
        if self._helper:
            self._helper.prepare(emit)
        body = self._body(request)
        shown = ShownText(emit)
        wasted = Usage()
        first_empty_attempt = None
        for attempt in count():
            try:
                reply = self._attempt(request, body, shown, emit, cancel)
                if reply.message.text or reply.message.calls:
                    return reply._replace(usage=reply.usage + wasted)
                wasted += reply.usage
                if first_empty_attempt is None:
                    first_empty_attempt = attempt
                reason = " (it reached its output limit while thinking)" if reply.truncated else ""
                # An empty reply is paid for, so it gets only one more try.
                raise Transient(f"The model's reply was empty{reason}.", retries=first_empty_attempt + 1, wait=0)
            except Transient as error:
                wait = wait_before_retry(error, attempt)
                emit(Notice("retry", f"{error} Trying again in {wait:.1f} s."))
                cancel.sleep(wait)
                shown.restart()
        raise AssertionError("unreachable")

    def close(self) -> None:
        self._transport.close()
        if self._helper:
            self._helper.close()

    def _body(self, request: Request) -> Json:
        """Return the JSON to send for a request, adapted to this model."""
        send_images = _has_images(request) and self.sees_images
        body: Json = {
            "model": self.route.wire_name,
            **encode_request(request, self.name, send_images),
            "stream": True,
            "stream_options": {"include_usage": True},
        }
        if self.config.reasoning_effort:
            body["reasoning_effort"] = self.config.reasoning_effort
        adapt(body, self)
        if self._helper:
            return self._helper.wrap(body, self._first_timeout, self.config.environment())
        return body

    @property
    def _first_timeout(self) -> float:
        """Return the seconds to wait for a reply to begin."""
        timeout = self.config.stall_timeout * _FIRST_TIMEOUT_FACTOR
        if self.route.way == "embedded":
            timeout *= _EMBEDDED_TIMEOUT_FACTOR
        return timeout

    def _attempt(self, request: Request, body: Json, shown: ShownText, emit: Emit, cancel: CancelToken) -> Reply:
        """Send the request once, and return the reply."""
        tool_names = [tool["name"] for tool in request.tools]
        decoder = Decoder(tool_names, shown.add, lambda text: emit(ReasoningDelta(text)))
        timeout = self._first_timeout
        try:
            with self._transport.request(self._path, body, self._headers, timeout, cancel) as (response, channel):
                self._read(response, channel, decoder)
        except (OSError, HTTPException, ValueError, RecursionError) as error:
            if not decoder.finish_reason:  # after a finish reason the reply is whole, and only its usage is lost
                raise self._explain_lost_reply(error) from error
        if decoder.usage.cost is None:
            decoder.usage.cost = catalog.cost(self.facts, decoder.usage, decoder.cache_writes)
        if decoder.finish_reason in ABORTED:
            raise Transient(f"The provider broke the reply off ({decoder.finish_reason}).")
        if decoder.finish_reason == "content_filter":
            raise ProviderError("The provider's content filter stopped the reply.")
        return decoder.reply(self.name, _call_ids(request))

    def _read(self, response: HTTPResponse, channel: socket.socket, decoder: Decoder) -> None:
        """Feed the response to the decoder, allowing shorter silences once the reply has begun."""
        if response.status != HTTPStatus.OK:
            body = decode(response.read(_LONGEST_ERROR_BODY))
            raise failure(response.status, body, response.getheader("Retry-After"))
        timeout = self._first_timeout
        last_chunk_at = time.monotonic()
        for data in events(response):
            if data == b"[DONE]":
                return
            if not data:  # keep-alives stop the socket from timing out, so a stall must be noticed here
                if time.monotonic() - last_chunk_at > timeout:
                    raise TimeoutError
                continue
            chunk = json.loads(decode(data))
            if isinstance(chunk, dict) and chunk.get("error"):
                raise failure_in_stream(chunk["error"])
            decoder.feed(chunk)
            last_chunk_at = time.monotonic()
            if decoder.begun and timeout > self.config.stall_timeout:
                timeout = self.config.stall_timeout
                if not response.isclosed():
                    channel.settimeout(timeout)
        if not decoder.finish_reason:
            raise ConnectionError("the reply ended early")

    def _explain_lost_reply(self, error: Exception) -> ProviderError:
        """Return the error to raise for a connection that failed, or a stream that could not be read."""
        if self._helper and self.route.way == "embedded":
            return ProviderError(f"The embedded model stopped, perhaps for lack of memory. See {self._helper.log}.")
        place = self.name if self._helper else _host(self.route.base_url or "")
        if isinstance(error, TimeoutError):
            return Transient(f"{place} went silent.", retries=_FEW_RETRIES)
        if isinstance(error, ConnectionRefusedError | socket.gaierror | ssl.SSLCertVerificationError):
            return Transient(f"Cannot connect to {place}: {error}.", retries=_FEW_RETRIES)
        if isinstance(error, ValueError | RecursionError) and not isinstance(error, OSError):
            return Transient(f"{place} sent something that is not a chat completion: {error}.", retries=_FEW_RETRIES)
        return Transient(f"The connection to {place} broke: {error}.")


def _completions_path(base_url: str) -> str:
    parts = urlsplit(base_url)
    path = parts.path.rstrip("/") + "/chat/completions"
    if parts.query:
        path += f"?{parts.query}"
    return path


def _authorization(base_url: str, api_key: str | None) -> dict[str, str]:
    """Return the header for the user and password in the URL if it has them, or else for the key."""
    if header := basic_auth(urlsplit(base_url), "Authorization"):
        return header
    if api_key:
        return {"Authorization": f"Bearer {api_key}"}
    return {}


def _host(url: str) -> str:
    """Return the URL's host and port, without any user or password."""
    return urlsplit(url).netloc.rpartition("@")[2]


def _has_images(request: Request) -> bool:
    return any(message.images for message in request.messages if not isinstance(message, AssistantMessage))


def _call_ids(request: Request) -> set[str]:
    """Return the ids of all the tool calls in the conversation so far."""
    ids: set[str] = set()
    for message in request.messages:
        if isinstance(message, AssistantMessage):
            ids.update(call.id for call in message.calls)
    return ids
