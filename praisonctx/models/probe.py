"""Asking a self-hosted server for its real window, since some cut a longer prompt without a word."""

import json
import re
from http import HTTPStatus
from http.client import HTTPException
from typing import Any
from urllib.parse import urlsplit

from praisonctx.cancel import CancelToken
from praisonctx.messages import Json
from praisonctx.models.transport import Transport, connect_to

OLLAMA_URL = "http://localhost:11434"
OLLAMA_DEFAULT_WINDOW = 4096  # what Ollama's OpenAI endpoint uses on a small machine, and no request can change
OLLAMA_ASKED_WINDOW = 32_768  # what we ask its own endpoint for; more takes gigabytes
_TIMEOUT = 2
_LONGEST_ANSWER = 8_000_000


class Probe:
    """Asks one server about one model."""

    def __init__(self, base_url: str, model: str, headers: dict[str, str]) -> None:
        self._transport = Transport(lambda: connect_to(base_url))
        self._path = urlsplit(base_url).path
        self._root = self._path.removesuffix("/v1")
        self._model = model
        self._headers = headers

    def served_window(self) -> int | None:
        """Return the window of a server with an OpenAI endpoint, asking in the way of each kind of server in turn."""
        try:
            for ask in (self._ask_vllm, self._ask_llama_cpp, self._ask_ollama, self._ask_lm_studio):
                if window := ask():
                    return window
            return None
        except AttributeError, TypeError:  # an answer of the wrong shape
            return None
        finally:
            self._transport.close()

    def ollama_window(self) -> int:
        """Return the window to ask Ollama's own endpoint for, which is never more than the model was trained on."""
        facts = self._ollama_details().get("model_info")
        self._transport.close()
        window = OLLAMA_ASKED_WINDOW
        if not isinstance(facts, dict):
            return window
        for name, value in facts.items():
            if name.endswith(".context_length") and _positive_int(value):
                window = min(window, value)
        return window

    def _ask_vllm(self) -> int | None:
        """Return the window in the list of models, where vLLM and some hosted providers state it."""
        model = self._find_model(self._fetch(f"{self._path}/models").get("data"), key="id")
        return _positive_int(model.get("max_model_len") or model.get("context_length"))

    def _ask_llama_cpp(self) -> int | None:
        settings = self._fetch(f"{self._root}/props").get("default_generation_settings", {})
        return _positive_int(settings.get("n_ctx"))

    def _ask_ollama(self) -> int | None:
        running = self._fetch(f"{self._root}/api/ps")
        if "models" not in running:
            return None
        model = self._find_model(running["models"], key="name")
        if loaded := _positive_int(model.get("context_length")):
            return loaded
        parameters = self._ollama_details().get("parameters") or ""
        configured = re.search(r"num_ctx\s+(\d+)", parameters)
        return int(configured[1]) if configured else OLLAMA_DEFAULT_WINDOW

    def _ask_lm_studio(self) -> int | None:
        model = self._find_model(self._fetch("/api/v0/models").get("data"), key="id")
        return _positive_int(model.get("loaded_context_length"))

    def _ollama_details(self) -> Json:
        return self._fetch(f"{self._root}/api/show", {"model": self._model})

    def _find_model(self, models: list[Json] | None, key: str) -> Json:
        """Return the item whose `key` names our model, or an empty dict."""
        for model in models or ():
            if model.get(key) in (self._model, f"{self._model}:latest"):
                return model
        return {}

    def _fetch(self, path: str, body: Json | None = None) -> Json:
        """Return the JSON object that the server answers with, or an empty dict after any failure."""
        try:
            with self._transport.request(path, body, self._headers, _TIMEOUT, CancelToken()) as (response, _):
                answer = json.loads(response.read(_LONGEST_ANSWER))
        except OSError, HTTPException, ValueError:
            return {}
        if response.status == HTTPStatus.OK and isinstance(answer, dict):
            return answer
        return {}


def _positive_int(value: Any) -> int | None:
    return value if isinstance(value, int) and value > 0 else None
