"""A model: one streamed request, tried again when that could help."""

from __future__ import annotations

import json
import os
import socket
import ssl
import sys
import time
from functools import cached_property
from http.client import HTTPException, HTTPResponse
from itertools import count
from urllib.parse import urlsplit

from praisonctx import __version__
from praisonctx.cancel import CancelToken
from praisonctx.config.options import ModelConfig
from praisonctx.errors import ProviderError
from praisonctx.events import Emit, Notice, ReasoningDelta, TextDelta
from praisonctx.messages import AssistantMessage, Json, Reply, Request, Usage
from praisonctx.models import catalog
from praisonctx.models.decoder import ABORTED, Decoder
from praisonctx.models.failures import Transient, failure, failure_in_stream
from praisonctx.models.helper_link import HelperLink
from praisonctx.models.probe import Probe
from praisonctx.models.quirks import adapt
from praisonctx.models.routing import ASSUMED_WINDOW, route
from praisonctx.models.transport import Transport, basic_auth, connect_to, events
from praisonctx.models.wire import encode_request
from praisonctx.text import decode, shared_length

EMBEDDED_WINDOW = 8192
_LONGEST_WAIT = 90
_PATIENCE_AT_START = 5  # reading a long prompt, or thinking, takes this many times longer than a pause in a reply


class Model:
    def __init__(self, config: ModelConfig) -> None:
        self.config = config
        self.route = route(config)
        self.name = self.route.name
        self._headers = {"User-Agent": f"praisonctx/{__version__}"}
        url = self.route.base_url or ""
        self._helper = None if self.route.way == "direct" else HelperLink(self.route, config.keep_warm)
        self._transport = Transport(self._helper.connect if self._helper else lambda: connect_to(url))
        self._path = "/chat"
        if not self._helper:
            parts = urlsplit(url)
            self._path = f"{parts.path.rstrip('/')}/chat/completions{'?' * bool(parts.query)}{parts.query}"
            bearer = {"Authorization": f"Bearer {self.route.api_key}"} if self.route.api_key else {}
            self._headers |= bearer | basic_auth(parts, "Authorization")

    @cached_property
    def facts(self) -> Json:
        return {} if self.route.way == "embedded" else catalog.entry(self.name)

    @cached_property
    def window(self) -> int:
        """The most tokens that a request and its reply may take."""
        if self.config.context_window:
            return self.config.context_window
        if self.route.way == "embedded":
            return EMBEDDED_WINDOW
        url, name = self.route.base_url, self.route.wire_name
        if self._is_ollama:
            url = url or os.environ.get("OLLAMA_API_BASE") or "http://localhost:11434"
            return Probe(url, name.partition("/")[2], self._headers).ollama_window()
        if known := self.facts.get("max_input_tokens"):
            return int(known)
        return (
            url and self.route.way == "direct" and Probe(url, name, self._headers).served_window()
        ) or ASSUMED_WINDOW

    @property
    def sees_images(self) -> bool:
        """A model that the table does not know gets the benefit of the doubt."""
        return self.route.way != "embedded" and bool(self.facts.get("supports_vision", not self.facts))

    def warm_up(self) -> None:
        """Start loading litellm now, so that the first request waits less."""
        if self._helper and self.route.way == "litellm":
            self._helper.connect().close()

    def complete(self, request: Request, emit: Emit, cancel: CancelToken) -> Reply:
        if self._helper:
            self._helper.prepare(emit)
        body = self._body(request)
        shown = _Shown(emit)
        wasted, first_empty = Usage(), sys.maxsize
        for attempt in count():
            try:
                reply = self._attempt(request, body, shown, emit, cancel)
                if reply.message.text or reply.message.calls:
                    return reply._replace(usage=reply.usage + wasted) if attempt else reply
                wasted += reply.usage
                first_empty = min(first_empty, attempt)
                reason = " (it reached its output limit while thinking)" if reply.truncated else ""
                raise Transient(f"The model's reply was empty{reason}.", retries=first_empty + 1, wait=0)
            except Transient as error:
                wait = 0.5 * 2**attempt * (0.75 + os.urandom(1)[0] / 512) if error.wait is None else error.wait
                if wait > _LONGEST_WAIT:
                    raise ProviderError(f"{error} It asks us to wait {wait:.0f} s.") from error
                if attempt >= error.retries:
                    raise ProviderError(f"{error} Gave up after {attempt + 1} tries.") from error
                emit(Notice("retry", f"{error} Trying again in {wait:.1f} s."))
                cancel.sleep(wait)
                shown.restart()
        raise AssertionError

    def close(self) -> None:
        self._transport.close()
        if self._helper:
            self._helper.close()

    @property
    def _is_ollama(self) -> bool:
        return self.route.wire_name.startswith("ollama_chat/")

    def _body(self, request: Request) -> Json:
        has_images = any(not isinstance(message, AssistantMessage) and message.images for message in request.messages)
        body: Json = {
            "model": self.route.wire_name,
            **encode_request(request, self.name, has_images and self.sees_images),
        }
        body |= {"stream": True, "stream_options": {"include_usage": True}}
        if self.config.reasoning_effort:
            body["reasoning_effort"] = self.config.reasoning_effort
        adapt(body, self.route, self.facts)
        if self._is_ollama:
            body["num_ctx"] = self.window
        return self._helper.wrap(body, self._first_timeout) if self._helper else body

    @property
    def _first_timeout(self) -> float:
        return self.config.stall_timeout * _PATIENCE_AT_START * (4 if self.route.way == "embedded" else 1)

    def _attempt(self, request: Request, body: Json, shown: _Shown, emit: Emit, cancel: CancelToken) -> Reply:
        decoder = Decoder([tool["name"] for tool in request.tools], shown.add, lambda text: emit(ReasoningDelta(text)))
        try:
            with self._transport.request(self._path, body, self._headers, self._first_timeout, cancel) as exchange:
                self._read(*exchange, decoder)
        except (OSError, HTTPException, ValueError, RecursionError) as error:
            if not decoder.finish_reason:  # else only the usage is lost
                raise self._lost(error) from error
        if decoder.usage.cost is None:
            decoder.usage.cost = catalog.cost(self.facts, decoder.usage, decoder.cache_writes)
        if decoder.finish_reason in ABORTED:
            raise Transient(f"The provider broke the reply off ({decoder.finish_reason}).")
        if decoder.finish_reason == "content_filter":
            raise ProviderError("The provider's content filter stopped the reply.")
        replies = (message for message in request.messages if isinstance(message, AssistantMessage))
        return decoder.reply(self.name, {call.id for message in replies for call in message.calls})

    def _read(self, response: HTTPResponse, channel: socket.socket, decoder: Decoder) -> None:
        if response.status != 200:
            raise failure(response.status, decode(response.read(100_000)), response.getheader("Retry-After"))
        patience, heard = self._first_timeout, time.monotonic()
        for data in events(response):
            if data == b"[DONE]":
                return
            if not data:  # keep-alives do not make a stalled reply alive
                if time.monotonic() - heard > patience:
                    raise TimeoutError
                continue
            chunk = json.loads(decode(data))
            if isinstance(chunk, dict) and chunk.get("error"):
                raise failure_in_stream(chunk["error"])
            decoder.feed(chunk)
            heard = time.monotonic()
            if decoder.begun and patience > self.config.stall_timeout:
                patience = self.config.stall_timeout
                if not response.isclosed():
                    channel.settimeout(patience)
        if not decoder.finish_reason:
            raise ConnectionError("the reply ended early")

    def _lost(self, error: Exception) -> ProviderError:
        if self._helper and self.route.way == "embedded":
            return ProviderError(f"The embedded model stopped, perhaps for lack of memory. See {self._helper.log}.")
        place = self.name if self._helper else urlsplit(self.route.base_url or "").netloc.rpartition("@")[2]
        if isinstance(error, TimeoutError):
            return Transient(f"{place} went silent.", retries=2)
        if isinstance(error, ValueError | RecursionError) and not isinstance(error, OSError):
            return Transient(f"{place} sent something that is not a chat completion: {error}.", retries=2)
        if isinstance(error, ConnectionRefusedError | socket.gaierror | ssl.SSLCertVerificationError):
            return Transient(f"Cannot connect to {place}: {error}.", retries=2)
        return Transient(f"The connection to {place} broke: {error}.")


class _Shown:
    """Passes text on, leaving out what an earlier try has shown already."""

    def __init__(self, emit: Emit) -> None:
        self._emit = emit
        self._parts: list[str] = []
        self._earlier = ""
        self._repeated = 0

    def restart(self) -> None:
        self._earlier, self._parts, self._repeated = self._earlier + "".join(self._parts), [], 0

    def add(self, text: str) -> None:
        if self._repeated < len(self._earlier) and not self._parts:
            same = shared_length(text, self._earlier[self._repeated : self._repeated + len(text)])
            self._repeated += same
            text = text[same:]
            if text and self._repeated < len(self._earlier):  # the new reply goes another way from here
                self._earlier = self._earlier[: self._repeated]
                self._emit(TextDelta("\n\n"))
        if text:
            self._parts.append(text)
            self._emit(TextDelta(text))
