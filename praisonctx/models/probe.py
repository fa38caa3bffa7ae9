"""Asking a self-hosted server for its real window, since some cut a longer prompt without a word."""

import json
import re
from http.client import HTTPException
from typing import Any
from urllib.parse import urlsplit

from praisonctx.cancel import CancelToken
from praisonctx.messages import Json
from praisonctx.models.transport import Transport, connect_to

OLLAMA_DEFAULT_WINDOW = 4096  # what Ollama's OpenAI endpoint uses on a small machine, and no request can change
OLLAMA_ASKED_WINDOW = 32_768  # what we ask its own endpoint for; more takes gigabytes


class Probe:
    def __init__(self, base_url: str, model: str, headers: dict[str, str]) -> None:
        self._transport = Transport(lambda: connect_to(base_url))
        self._path = urlsplit(base_url).path
        self._root = self._path.removesuffix("/v1")
        self._model, self._headers = model, headers

    def served_window(self) -> int | None:
        """From vLLM, llama.cpp, LM Studio or Ollama, through their OpenAI endpoints."""
        try:
            listed = self._own(self._ask(f"{self._path}/models").get("data"), "id")
            return (
                _count(listed.get("max_model_len") or listed.get("context_length"))
                or _count(self._ask(f"{self._root}/props").get("default_generation_settings", {}).get("n_ctx"))
                or self._ollama_served()
                or _count(self._own(self._ask("/api/v0/models").get("data"), "id").get("loaded_context_length"))
            )
        except (AttributeError, TypeError):
            return None
        finally:
            self._transport.close()

    def ollama_window(self) -> int:
        facts = self._ask(f"{self._root}/api/show", {"model": self._model}).get("model_info") or {}
        self._transport.close()
        trained = [_count(value) for name, value in facts.items() if name.endswith(".context_length")]
        return min(filter(None, [OLLAMA_ASKED_WINDOW, *trained]))

    def _ollama_served(self) -> int | None:
        running = self._ask(f"{self._root}/api/ps")
        if "models" not in running:
            return None
        if loaded := _count(self._own(running["models"], "name").get("context_length")):
            return loaded
        parameters = self._ask(f"{self._root}/api/show", {"model": self._model}).get("parameters") or ""
        configured = re.search(r"num_ctx\s+(\d+)", parameters)
        return int(configured[1]) if configured else OLLAMA_DEFAULT_WINDOW

    def _own(self, models: list[Json] | None, key: str) -> Json:
        return next((item for item in models or () if item.get(key) in (self._model, f"{self._model}:latest")), {})

    def _ask(self, path: str, body: Json | None = None) -> Json:
        try:
            with self._transport.request(path, body, self._headers, 2, CancelToken()) as (response, _):
                answer = json.loads(response.read(8_000_000))
                return answer if response.status == 200 and isinstance(answer, dict) else {}
        except (OSError, HTTPException, ValueError):
            return {}


def _count(value: Any) -> int | None:
    return value if isinstance(value, int) and value > 0 else None
