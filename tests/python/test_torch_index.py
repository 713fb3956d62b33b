"""opbuilder torch-index. Its probe asks a server of our own, on the loopback address."""

import http.server
import threading

import pytest
from support import mocks

BASE = "https://download.pytorch.org/whl"


@pytest.fixture
def server():
    """Answers with the status in `server.pages`, else with 403 as a storage bucket does."""
    pages, asked = {}, []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            if pages.get(self.path) == "hang":
                self.rfile.read()
            elif pages.get(self.path) == "garbage":
                self.wfile.write(b"\xff\xfe nonsense\n")
            else:
                self.send_response(pages.get(self.path, 403))
                self.end_headers()

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.pages, server.asked = pages, asked
        server.url = f"http://127.0.0.1:{server.server_port}/whl"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def probe(project, server):
    return project.opbuilder("torch-index", "13.4.0", "--probe", "--base-url", f"{server.url}/")


@pytest.mark.parametrize(
    ("version", "tag"),
    [("13.4.0", "cu134"), ("12.8.1", "cu128"), ("11.8", "cu118"), ("V13.0.88", "cu130")],
)
def test_a_given_version(project, version, tag):
    assert project.opbuilder("torch-index", version).ok().output == f"{BASE}/{tag}\n"


@pytest.mark.parametrize("version", ["13", "cuda", "12.8; ls", "12.10"])
def test_a_bad_version(project, version):
    project.opbuilder("torch-index", version).fails("is no CUDA version")


def test_the_toolkit_counts_and_not_the_torch_that_is_there(project, pip, folder):
    project.python = pip.add_torch(cuda="11.8").python
    project.env["CUDA_HOME"] = mocks.toolkit(folder / "cuda", "12.8")
    result = project.opbuilder("torch-index").ok("CUDA 12.8.1 is in", "(from CUDA_HOME)")
    assert result.output.endswith(f"{BASE}/cu128\n")
    project.env["CUDA_HOME"] = "cuda"
    project.opbuilder("torch-index", cwd=folder).ok(f"{BASE}/cu128")
    project.python = folder / "gone"
    project.opbuilder("torch-index").fails("gone does not exist")


def test_it_asks_only_on_request(project, server):
    project.opbuilder("torch-index", "13.4", "--base-url", server.url).ok(f"{server.url}/cu134")
    assert server.asked == []


def test_the_stable_index_comes_first(project, server):
    server.pages.update({"/whl/cu134/torch/": 200, "/whl/nightly/cu134/torch/": 200})
    assert probe(project, server).ok().output == f"{server.url}/cu134\n"


@pytest.mark.parametrize("status", [403, 404])
def test_it_falls_back_to_the_nightly_index(project, server, status):
    server.pages["/whl/cu134/torch/"] = status
    probe(project, server).fails("neither", "Fix: ")
    server.pages["/whl/nightly/cu134/torch/"] = 200
    result = probe(project, server).ok("this is the nightly index")
    assert result.output.endswith(f"{server.url}/nightly/cu134\n")


@pytest.mark.parametrize(
    ("answer", "message"), [(503, "503"), ("garbage", "nonsense"), ("hang", "no answer in 10 s")]
)
def test_a_server_in_trouble_is_no_reason_for_a_nightly(project, server, answer, message):
    server.pages.update({"/whl/cu134/torch/": answer, "/whl/nightly/cu134/torch/": 200})
    probe(project, server).fails("could not ask", message)


def test_a_bad_address(project):
    project.opbuilder("torch-index", "13.4", "--base-url", "mirror").fails("is no http or https")
