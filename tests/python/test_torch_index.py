"""opbuilder torch-index. Its probe asks a server of our own, on the loopback address."""

import http.server
import threading

import pytest
from support import channel, mocks

BASE = "https://download.pytorch.org/whl"


@pytest.fixture
def server():
    """Answers with the status in `server.pages`, else with 403 as a storage bucket does."""
    pages, asked = {}, []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            server.logins.append(self.headers["Authorization"])
            if server.login and server.logins[-1] != channel.basic(server.login):
                self.send_error(401)
            elif "/" in str(pages.get(self.path)):
                self.send_response(302)
                self.send_header("Location", pages[self.path])
                self.end_headers()
            elif pages.get(self.path) == "hang":
                self.rfile.read()
            elif pages.get(self.path) == "garbage":
                self.wfile.write(b"\xff\xfe nonsense\n")
            else:
                self.send_response(pages.get(self.path, 403))
                self.end_headers()

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.pages, server.asked, server.logins, server.login = pages, asked, [], None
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


@pytest.mark.parametrize(
    ("version", "tag"),
    [
        ("11.7", "cu118"),
        ("12.0", "cu121"),
        ("12.2", "cu121"),
        ("12.5.1", "cu124"),
        ("13.1", "cu130"),
        ("13.3", "cu132"),
    ],
)
def test_the_nearest_index_that_exists(project, version, tag):
    result = project.opbuilder("torch-index", version).ok("nearest index")
    assert result.output.endswith(f"\n{BASE}/{tag}\n")


def test_a_cuda_that_is_newer_than_we_know(project, server):
    project.opbuilder("torch-index", "99.1").fails("no index", "Fix: add --probe")
    project.opbuilder("torch-index", "10.2").fails("no index", "Fix: name a later")
    server.pages.update({"/whl/cu991/torch/": 200, "/whl/cu130/torch/": 200})
    asking = "--probe", "--base-url", server.url
    project.opbuilder("torch-index", "99.1", *asking).ok(f"{server.url}/cu991")
    project.opbuilder("torch-index", "13.9", *asking).ok(f"{server.url}/cu130")


@pytest.mark.parametrize(
    ("written", "login"),
    [("me:s3cret", "me:s3cret"), ("me:a%2Fb@s3cret", "me:a/b@s3cret"), ("s3cret", "s3cret:")],
)
def test_a_login_is_sent_and_never_printed(project, server, written, login):
    def ask():
        url = server.url.replace("://", f"://{written}@")
        result = project.opbuilder("torch-index", "12.8", "--probe", "--base-url", url)
        assert "s3cret" not in result.output
        return result

    server.login = "another:login"
    ask().fails("401", "Fix: put the right USER:PASSWORD@")
    server.login = login
    ask().fails("neither")
    server.pages.update({"/whl/cu128/torch/": "/moved", "/moved": 200})
    assert ask().ok("login is left out").output.endswith(f"\n{server.url}/cu128\n")


def test_a_login_does_not_follow_a_redirect_to_another_server(project, server, folder):
    with channel.serve(folder) as other:
        other.login = "me:s3cret"
        server.pages["/whl/cu128/torch/"] = f"{other.url}/"
        url = server.url.replace("://", f"://{other.login}@")
        project.opbuilder("torch-index", "12.8", "--probe", "--base-url", url).fails("401")
        assert other.requests


@pytest.mark.parametrize(
    ("option", "url", "message"),
    [
        ("--base-url", "ftp://me:s3cret@host", "is no http or https"),
        ("--base-url", "me:s3cret@host/whl", "is no valid address"),
        ("--base-url", "http://me:s3cret/x@host", "is no valid address"),
        ("--base-url", "http://me:1#s3cret@host", "is no valid address"),
        ("--base-url", "http://host/whl?token=s3cret", "is no http or https"),
        ("--index-url", "http://me:s3cret@host", "unrecognized arguments"),
        ("--python", "http://me:s3cret@host;", "is no path"),
    ],
)
def test_a_mistake_does_not_show_a_password(project, option, url, message):
    result = project.opbuilder("torch-index", f"{option}={url}").fails(message)
    assert "s3cret" not in result.output


def test_a_mistyped_proxy_is_not_quoted(project, server):
    project.env["http_proxy"] = server.url.replace("://", ":/me:s3cret@")
    result = project.opbuilder("torch-index", "12.8", "--probe", "--base-url", server.url)
    assert "s3cret" not in result.fails("proxy URL with no authority").output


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
