"""A package index on loopback, with one tiny package for each of pip and uv, npm, cargo and go."""

import gzip
import hashlib
import io
import json
import tarfile
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

PACKAGE = "acme-tiny"  # for pip, npm and cargo; Python and Rust import it as `acme_tiny`
SCOPED_PACKAGE = "@acme/tiny"
GO_MODULE = "acme.test/Tiny"  # with a capital, which Go escapes in URLs and on disk
ANSWER = "42"  # the value of each package's constant `ANSWER`


class Request(NamedTuple):
    target: str  # as it was sent: a path, or a whole URL if the client takes us for a proxy
    headers: dict[str, str]  # by their names in lower case


class Indexes:
    """Serves `versions` of each package until it is closed. It answers for any host when it is used as a proxy."""

    def __init__(self):
        self.versions = ["1.0.0"]
        self.requests = []
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.indexes = self
        self.port = self._server.server_port
        self.url = f"http://127.0.0.1:{self.port}"
        self.pip = f"{self.url}/simple/"
        self.npm = f"{self.url}/npm/"
        self.cargo = f"sparse+{self.url}/cargo/"
        self.go = f"{self.url}/go"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        indexes = self.server.indexes
        indexes.requests.append(Request(self.path, {name.lower(): value for name, value in self.headers.items()}))
        origin, versions = f"http://{self.headers['Host']}", indexes.versions
        pages = _python(versions) | _npm(origin, versions) | _cargo(origin, versions) | _go(versions)
        path = unquote(urlsplit(self.path).path)
        body = pages.get(path, b"")
        self.send_response(200 if path in pages else 404)
        self.send_header("Content-Type", "text/html" if path.startswith("/simple/") else "application/octet-stream")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


def _python(versions):
    wheels = {}
    for version in versions:
        info = f"acme_tiny-{version}.dist-info"
        files = {
            "acme_tiny.py": f"ANSWER = {ANSWER}\n",
            f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {PACKAGE}\nVersion: {version}\n",
            f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        }
        files[f"{info}/RECORD"] = "".join(f"{name},,\n" for name in [*files, f"{info}/RECORD"])
        wheels[f"/wheels/acme_tiny-{version}-py3-none-any.whl"] = _zip(files)
    links = "".join(f'<a href="{path}">{path.removeprefix("/wheels/")}</a>' for path in wheels)
    return {f"/simple/{PACKAGE}/": f"<!DOCTYPE html><html><body>{links}</body></html>".encode(), **wheels}


def _npm(origin, versions):
    pages = {}
    for name in (PACKAGE, SCOPED_PACKAGE):
        releases = {}
        for version in versions:
            manifest = {"name": name, "version": version}
            path = f"/npm/{name}/-/{name.split('/')[-1]}-{version}.tgz"
            pages[path] = _tar(
                {"package/package.json": json.dumps(manifest), "package/index.js": f"exports.ANSWER = {ANSWER}\n"}
            )
            dist = {"tarball": origin + path, "shasum": hashlib.sha1(pages[path]).hexdigest()}
            releases[version] = manifest | {"dist": dist}
        times = dict.fromkeys(versions, "2020-01-01T00:00:00Z")  # some clients refuse a fresh release
        listing = {"name": name, "dist-tags": {"latest": versions[-1]}, "versions": releases, "time": times}
        pages[f"/npm/{name}"] = json.dumps(listing).encode()
    return pages


def _cargo(origin, versions):
    pages = {"/cargo/config.json": json.dumps({"dl": f"{origin}/crates"}).encode()}
    releases = []
    for version in versions:
        crate = pages[f"/crates/{PACKAGE}/{version}/download"] = _tar(
            {
                f"{PACKAGE}-{version}/Cargo.toml": f'[package]\nname = "{PACKAGE}"\nversion = "{version}"\nedition = "2021"\n',
                f"{PACKAGE}-{version}/src/lib.rs": f"pub const ANSWER: u8 = {ANSWER};\n",
            }
        )
        checksum = hashlib.sha256(crate).hexdigest()
        releases.append(json.dumps({"name": PACKAGE, "vers": version, "deps": [], "features": {}, "cksum": checksum}))
    return pages | {f"/cargo/ac/me/{PACKAGE}": "\n".join(releases).encode()}


def _go(versions):
    folder, manifest = "/go/acme.test/!tiny/@v", f"module {GO_MODULE}\n\ngo 1.20\n"
    pages = {f"{folder}/list": "".join(f"v{version}\n" for version in versions).encode()}
    for version in versions:
        top = f"{GO_MODULE}@v{version}"
        pages[f"{folder}/v{version}.info"] = json.dumps({"Version": f"v{version}"}).encode()
        pages[f"{folder}/v{version}.mod"] = manifest.encode()
        pages[f"{folder}/v{version}.zip"] = _zip(
            {f"{top}/go.mod": manifest, f"{top}/tiny.go": f"package tiny\n\nconst ANSWER = {ANSWER}\n"}
        )
    return pages


def _zip(files):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for name, text in files.items():
            archive.writestr(zipfile.ZipInfo(name), text)
    return data.getvalue()


def _tar(files):
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w") as archive:
        for name, text in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(text)
            archive.addfile(entry, io.BytesIO(text.encode()))
    return gzip.compress(data.getvalue(), mtime=0)  # with no date, so that its checksum stays the same
