"""opbuilder provision, from a mock channel. tests/others does the same from conda-forge."""

import platform
import signal
import subprocess

import pytest
from support import channel, mocks
from support.project import write

pytest.importorskip("rattler", reason="provision needs py-rattler")
pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="the channel is linux-64")

TOOLKIT = "cuda-version cuda-cudart-dev cuda-crt cuda-cccl cuda-cudart-static cuda-driver-dev"
MATH = {
    "libcublas-dev": "cublas_v2.h cublasLt.h",
    "libcusparse-dev": "cusparse.h",
    "libcusolver-dev": "cusolverDn.h",
    "libcurand-dev": "curand.h",
    "libcufft-dev": "cufft.h",
    "cuda-nvrtc-dev": "nvrtc.h",
}


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    """CUDA 99, which no machine has."""
    root = tmp_path_factory.mktemp("channel")
    forge = root / "conda-forge"
    nvcc = mocks.toolkit(root / "nvcc", "99.0", mocks.TARGET, max_gcc=99, math=False)
    channel.add_package(forge, "cuda-nvcc-impl", "99.0", nvcc)
    for name in [*TOOLKIT.split(), "cuda-profiler-api"]:
        channel.add_package(forge, name, "99.0")
    for name, headers in MATH.items():
        for header in headers.split():
            write(root / name / mocks.TARGET / "include" / header, "")
        channel.add_package(forge, name, "99.0", root / name)
    return root


@pytest.fixture
def mirror(packages):
    with channel.serve(packages) as server:
        yield server


@pytest.fixture
def bare(project, pip, mirror):
    """A venv with only torch, and a conda configuration that names the mirror."""
    runtime = mocks.library(pip.site / "nvidia/cu99/lib/libcudart.so.99")
    project.python = pip.add_torch(cuda="99.0", loads=[runtime]).python
    write(project.env["HOME"] / ".condarc", f"channel_alias: {mirror.url}")
    return project


def provisioned(project):
    return sorted(
        p.name.split("-")[0] for p in project.env["OPBUILDER_CACHE_DIR"].glob("provisioned/*")
    )


def files_of(folder):
    return {path: path.lstat().st_mtime_ns for path in folder.rglob("*")}


def test_a_refusal_offers_it_and_later_builds_find_it(bare, pip, mirror):
    bare.write("find_package(CondaCUDA REQUIRED COMPONENTS nvcc)", "NONE")
    bare.configure().fails("no CUDA toolkit fits", "opbuilder provision --python")
    bare.opbuilder("provision", "--dry-run").ok("needed: cuda-version>=99,<99.1")
    assert not mirror.requests

    before = files_of(pip.prefix)
    bare.opbuilder("provision").ok("cuda-nvcc-impl", "Nothing is missing")
    assert provisioned(bare) == ["cuda99.0", "headers99.0"]
    assert files_of(pip.prefix) == before
    bare.configure().ok()
    toolkit = bare.record["toolkit"]
    assert toolkit["found_through"] == "opbuilder provision"
    assert toolkit["components"]["cudart"]["library"].startswith(str(pip.site))

    mirror.requests.clear()
    bare.opbuilder("provision").ok("Nothing is missing")
    assert not mirror.requests
    bare.opbuilder("cache", "clear").ok()
    bare.configure().fails("no CUDA toolkit fits")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_download_is_never_used(bare, mirror, number):
    mirror.open.clear()
    command, env = bare.opbuilder_command("provision")
    with subprocess.Popen(command, env=env, stderr=subprocess.PIPE, text=True) as process:
        assert mirror.downloading.wait(60)
        process.send_signal(number)
        assert "Traceback" not in process.stderr.read()
    assert process.returncode in (130, -number)
    assert not provisioned(bare)
    mirror.open.set()
    bare.opbuilder("provision").ok("Nothing is missing")
    assert not [*bare.env["OPBUILDER_CACHE_DIR"].glob("downloads/*")]


def test_with_no_network_it_says_so(bare, mirror):
    mirror.shutdown()
    mirror.server_close()
    url = mirror.url.replace("://", "://user:secret@")
    result = bare.opbuilder("provision", "--channel", f"{url}/conda-forge")
    result.fails("could not be downloaded", "Fix: check the network")
    assert "secret" not in result.output and len(result.output.splitlines()) < 8
    assert not provisioned(bare)


@pytest.mark.parametrize(
    "setting",
    [
        "channels: [defaults, '{url}/conda-forge/']",
        "custom_channels:\n  conda-forge: {url}",
        "mirrored_channels:\n  conda-forge: ['{url}/gone', '{url}/conda-forge']",
    ],
)
def test_each_way_to_name_a_mirror(bare, mirror, setting):
    write(bare.env["HOME"] / ".condarc", setting.format(url=mirror.url))
    bare.opbuilder("provision").ok("Nothing is missing")


@pytest.mark.parametrize(
    ("weak", "strong"),
    [
        ("channels: ['{url}/conda-forge']", "channels: [bioconda]"),
        ("custom_channels: {{conda-forge: '{url}'}}", "custom_channels: {{other: '{url}/gone'}}"),
        ("custom_multichannels: {{conda-forge: ['{url}/conda-forge']}}", "custom_multichannels:"),
        ("channels: ['{url}/gone/conda-forge']", "\ufeffchannels:\r\n- {url}/conda-forge\r\n"),
        ("channels: #!final\n- {url}/conda-forge", "channels: ['{url}/gone/conda-forge']"),
    ],
)
def test_configurations_are_merged_as_by_conda(bare, pip, mirror, weak, strong):
    # Were the mirror lost, this would be used.
    write(bare.env["HOME"] / ".conda/condarc", f"channel_alias: {mirror.url}/gone")
    write(bare.env["HOME"] / ".condarc", weak.format(url=mirror.url))
    write(pip.prefix / ".condarc", strong.format(url=mirror.url))
    bare.opbuilder("provision").ok("Nothing is missing")


def test_a_login_works_and_is_kept_nowhere(bare, mirror, packages):
    def provision(login):
        url = mirror.url.replace("://", f"://{login}@")
        result = bare.opbuilder("provision", "--channel", f"{url}/t/s3cret-token/conda-forge")
        files = [path for path in bare.env["OPBUILDER_CACHE_DIR"].rglob("*") if path.is_file()]
        assert not [path for path in files if b"s3cret" in path.read_bytes()]
        assert "s3cret" not in result.output
        return result

    (packages / "t").mkdir()
    (packages / "t/s3cret-token").symlink_to(packages)
    mirror.login = "me:a b@s3cret"
    provision("me:wrong@s3cret").fails("could not be downloaded")
    provision("me:a/s3cret").fails("is no valid address", "%2F")
    # The index is read, and the download fails.
    archive = packages / "conda-forge/linux-64/cuda-cccl-99.0-0.tar.bz2"
    away = archive.rename(packages / "away")
    try:
        provision(mirror.login).fails("the download failed")
    finally:
        away.rename(archive)
    provision(mirror.login).ok("Nothing is missing")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (".condarc", "channels: ['https://someone-with-a-long-name:s3cret@host/conda-forge' x]"),
        (".pixi/config.toml", "[proxy-config]\nhttp = 'me:s3cret@host' x"),
    ],
)
def test_a_bad_configuration_is_not_quoted(bare, name, text):
    write(bare.env["HOME"] / name, text)
    assert "s3cret" not in bare.opbuilder("provision").fails("configuration", "line").output


def test_a_bad_configuration_is_named(bare):
    path = write(bare.env["HOME"] / ".condarc", "channels: [")
    bare.opbuilder("provision").fails(f"{path} is no conda configuration")


def test_what_no_download_mends_is_refused(project, pip):
    project.python = pip.python
    project.opbuilder("provision").fails("torch", "Fix: ")
