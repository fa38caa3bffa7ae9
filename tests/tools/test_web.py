"""On loopback servers of our own."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from praisonctx import Agent
from praisonctx.tools.builtin.web import hosts_named_in
from tests.scripted import call

PAGE = '<meta charset="latin-1"><script>evil()</script><h1>Café</h1><p>See <a href="/next">more</a>.</p>'.encode(
    "latin-1"
)


class Site(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.visits.append(self.path)
        target = self.path.partition("/go?")[2]
        results = {"results": [{"title": "WASM news", "url": "http://127.0.0.1/wasm", "content": "It shipped."}]}
        body = json.dumps(results).encode() if self.path.startswith("/search") else PAGE
        self.send_response(302 if target else 200)
        for name, value in {"Location": target, "Content-Type": "text/html", "Content-Length": len(body)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *args):
        pass


@pytest.fixture
def sites():
    servers = [ThreadingHTTPServer(("127.0.0.1", 0), Site) for _ in range(2)]
    for server in servers:
        server.visits, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield servers
    for server in servers:
        server.shutdown()
        server.server_close()


def test_a_page_that_the_user_named_comes_as_markdown(model, praisonai, sites):
    model.script(call("web_fetch", url=f"{sites[0].url}/go?/page"), "Done.")
    assert praisonai(f"Summarise {sites[0].url}/page.").returncode == 0
    assert model.results()[0].endswith(f"# Café\n\nSee [more]({sites[0].url}/next).")


def test_another_host_is_asked_for_even_behind_a_redirect(model, praisonai, sites):
    named, other = sites
    fetches = [
        call("web_fetch", url=other.url),
        call("web_fetch", url=f"{named.url}/go?{other.url}"),
        call("web_fetch", url="file:///etc/hostname"),
    ]
    model.script(fetches, "No.", fetches[1], "Yes.")
    assert praisonai(f"Read {named.url}", input=f"and {other.url}").returncode == 5 and not other.visits
    assert "Only plain http" in model.results()[2]
    assert praisonai("--allow", "fetch:127.0.0.1:*", "Read it").returncode == 0 and other.visits


@pytest.mark.parametrize("rule", ["fetch:127.0.0.1:{}", "net:localhost:{}"])
def test_a_denied_host_is_refused_though_named_or_behind_a_redirect(model, praisonai, sites, rule):
    named, denied = sites
    rule = rule.format(denied.server_port)
    urls = [denied.url, f"{named.url}/go?{denied.url}", denied.url.replace("//127", "//%3127")]
    model.script([call("web_fetch", url=url) for url in urls], "No.")
    assert praisonai("--permissions", "full", "--deny", rule, f"Read {denied.url}").returncode == 0
    assert all(f"`{rule}`" in result for result in model.results()) and named.visits and not denied.visits


def test_a_file_name_is_not_a_host():
    assert hosts_named_in("See docs.python.org, auth.py, me@example.com and https://Example.net:8443/a.") == [
        "docs.python.org",
        "example.net:8443",
    ]


def test_search_is_offered_only_with_a_provider(model, praisonai, sites, monkeypatch):
    model.script("None.", call("web_search", query="wasm"), "Done.")
    praisonai("Search for news")
    assert "web_search" not in model.tools()
    monkeypatch.setenv("PRAISONAI_SEARCH_PROVIDER", "searxng")
    monkeypatch.setenv("PRAISONAI_SEARCH_URL", sites[0].url)
    praisonai("Search for news")
    assert model.results() == ["WASM news\nhttp://127.0.0.1/wasm\nIt shipped."] and "q=wasm" in sites[0].visits[0]


def test_a_program_gets_search_by_the_argument_and_not_by_the_settings(model, sites, monkeypatch):
    model.script(call("web_search", query="wasm"), "Done.", "None.")
    Agent(search_provider="searxng", search_url=sites[0].url).chat("Search for news")
    assert model.results()[0].startswith("WASM news")
    monkeypatch.setenv("PRAISONAI_SEARCH_PROVIDER", "searxng")
    Agent().chat("Search for news")
    assert "web_search" not in model.tools()
