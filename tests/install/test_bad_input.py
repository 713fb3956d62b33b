"""Each failure is a short message, and leaves the environment as it was."""

import os
import signal
import socket
import subprocess
import time

import pytest
from support import foreign
from support.project import write


def test_what_pip_cannot_resolve(site):
    site.refuses("absent; true", saying=["'absent; true' is no package's name"])
    result = site.refuses("absent", saying=["pip's index has no absent", "The full log: "])
    assert len(result.output.splitlines()) == 3
    site.refuses("-r", "no-such.txt", saying=["no-such.txt"])
    site.refuses("--", "--target=x", saying=["--target=x"])
    site.refuses("--arch", "9.0", "absent", saying=["CUDA is needed"])
    site.refuses(saying=["install needs a package"])
    site.refuses("--stale", "demo", saying=["name none"])


def test_torch_is_never_replaced(site):
    foreign.publish_wheel(site.index, "torch", "9.0")
    foreign.publish_wheel(site.index, "torch", "2.5.1")
    foreign.publish_wheel(site.index, "eager", requires=["torch>=9"])
    site.refuses("eager", saying=["torch>=9", "torch==2.5.1 is installed, and stays", "--no-deps"])
    foreign.publish_wheel(site.index, "torch", "2.5.1+other")
    site.refuses(site.index / "torch-2.5.1+other-py3-none-any.whl", saying=["would replace torch"])


def test_an_index_that_does_not_answer(site):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        index = f"http://me:s3cret@127.0.0.1:{closed.getsockname()[1]}/simple"
        del site.env["PIP_NO_INDEX"]
        site.env["PIP_RETRIES"] = "1"
        result = site.refuses("-i", index, "demo", saying=["could not reach its index"])
    with open(result.output.rpartition("The full log: ")[2].strip()) as log:
        assert "s3cret" not in result.output + log.read()


def test_pips_setting_for_another_place(site):
    site.env["PIP_TARGET"] = site.binary
    site.refuses("demo", saying=["pip's setting `target`"])


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"cxx": "int x = nonsense;"}, ["module.cpp did not compile", "nonsense", "torch 2.5.1"]),
        ({"cxx": "#include <absent/a.h>"}, ["the header absent/a.h is not on this machine"]),
        (
            {
                "cxx": "#include <glm/glm_.hpp>",
                "files": {".gitmodules": '[submodule "g"]\n\tpath = third_party/glm\n'},
            },
            ["submodule third_party/glm is empty"],
        ),
        ({"code": "LINK.append('-labsent')"}, ["the library libabsent is not on this machine"]),
        ({"code": "import absent"}, ["imports absent, and does not declare"]),
        ({"code": "raise RuntimeError('no, thanks')"}, ["RuntimeError: no, thanks"]),
        ({"code": "open('/dev/full', 'wb', 0).write(b'x')"}, ["a disk is full"]),
        ({"files": {"pyproject.toml": "[build-system"}}, ["pip stopped", "table declaration"]),
    ],
)
def test_a_failed_build_shows_its_first_error(site, options, said):
    result = site.refuses(foreign.project(site.source, **options), saying=said)
    assert len(result.output.splitlines()) < 14, result.output
    assert os.path.getsize(result.output.rpartition("The full log: ")[2].strip())


def test_a_failure_while_pip_writes_is_undone(site):
    foreign.publish_wheel(site.index, "helper", "1.0")
    site.add("helper").ok()
    foreign.publish_wheel(site.index, "helper", "2.0", {"helper.py": "", "more/new.py": ""})
    files = {"fine/a.py": "", "blocked/a.py": ""}
    foreign.publish_wheel(site.index, "late", files=files, requires=["helper==2.0"])
    write(site.venv.site / "blocked", "a file, where it needs a folder")
    site.refuses("late", saying=["blocked"])


@pytest.mark.parametrize("name", ["INT", "TERM"])
def test_an_interruption_stops_the_build(site, folder, name):
    mark, temporary = folder / "pid", folder.parent / "tmp"
    code = f"open({str(mark)!r}, 'w').write(str(os.getpid())); import time; time.sleep(60)"
    temporary.mkdir()
    site.env["TMPDIR"] = temporary
    before = foreign.contents(site.venv.prefix)
    command, env = site.opbuilder_command("install", foreign.project(site.source, code=code))
    with subprocess.Popen(command, env=env, stderr=subprocess.PIPE, text=True) as process:
        while process.poll() is None and not (mark.exists() and mark.read_text()):
            time.sleep(0.05)
        process.send_signal(signal.Signals[f"SIG{name}"])
        assert process.stderr.read().endswith("opbuilder: interrupted\n")
    assert process.returncode == 130
    assert not os.path.exists(f"/proc/{mark.read_text()}")
    assert foreign.contents(site.venv.prefix) == before and not [*temporary.iterdir()]
