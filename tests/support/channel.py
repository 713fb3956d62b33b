"""A conda channel of mock packages, served on this machine."""

import base64
import contextlib
import functools
import hashlib
import http.server
import io
import json
import tarfile
import threading

from support.project import write


def add_package(channel, name, version, root=None):
    """With the files under `root`."""
    index = {"name": name, "version": version, "build": "0", "build_number": 0}
    index |= {"depends": [], "subdir": "linux-64"}
    files = [path for path in root.rglob("*") if path.is_file()] if root else []
    names = [str(path.relative_to(root)) for path in files]
    paths = {"paths_version": 1, "paths": [{"_path": n, "path_type": "hardlink"} for n in names]}
    archive = write(channel / "linux-64" / f"{name}-{version}-0.tar.bz2", "")
    with tarfile.open(archive, "w:bz2") as tar:
        for member, facts in {"index": index, "paths": paths}.items():
            data, entry = json.dumps(facts).encode(), tarfile.TarInfo(f"info/{member}.json")
            entry.size = len(data)
            tar.addfile(entry, io.BytesIO(data))
        for path, member in zip(files, names, strict=True):
            tar.add(path, member)

    listing = archive.with_name("repodata.json")
    packages = json.loads(listing.read_text())["packages"] if listing.exists() else {}
    data = archive.read_bytes()
    packages[archive.name] = index | {"size": len(data), "sha256": hashlib.sha256(data).hexdigest()}
    listing.write_text(json.dumps({"packages": packages}))
    write(channel / "noarch/repodata.json", '{"packages": {}}')


def basic(login):
    return f"Basic {base64.b64encode(login.encode()).decode()}"


class Handler(http.server.SimpleHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        if self.server.login and self.headers["Authorization"] != basic(self.server.login):
            return self.send_error(401)
        if self.path.endswith(".tar.bz2"):
            self.server.downloading.set()
            self.server.open.wait(60)
        with contextlib.suppress(ConnectionError):
            super().do_GET()

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def serve(folder):
    """While the server's `open` is cleared, downloads hang. Its `login` is USER:PASSWORD."""
    handler = functools.partial(Handler, directory=folder)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        server.url = f"http://127.0.0.1:{server.server_port}"
        server.requests, server.downloading, server.open = [], threading.Event(), threading.Event()
        server.login = None
        server.open.set()
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield server
        finally:
            server.open.set()
            server.shutdown()
