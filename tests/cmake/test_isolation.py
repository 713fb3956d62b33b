"""Which torch an isolated build may use. pip's way of isolating is imitated with PYTHONPATH."""

import pytest
from support import mocks
from support.project import write

EXTENSION = "add_torch_extension(m SOURCES m.cpp {})"


@pytest.fixture
def isolate(project, pip, folder):
    def configure(body, version="2.14.1+cu130", cuda="13.0", *options):
        build = mocks.Environment(folder / "pip-build-env-a1b2c3d4/overlay")
        project.python = pip.python
        project.env["PYTHONPATH"] = build.add_torch(version, cuda).site
        project.write(f"find_package(OpBuilder REQUIRED)\n{body}", files={"m.cpp": mocks.MODULE})
        return project.configure(*options)

    return configure


@pytest.mark.parametrize(
    ("version", "fields"),
    [
        ("2.14.1+rocm7.2", {"cuda": None, "hip": "7.2.1"}),
        ("2.14.1+cpu", {"cuda": None}),
        # As conda's, whose version says nothing of the build.
        ("2.14.1", {"cuda": "12.9"}),
    ],
)
def test_another_build_of_the_same_version_is_refused(isolate, pip, project, version, fields):
    pip.add_torch(version).add_wheel("torch", version)
    text = "".join(f"{name} = {value!r}\n" for name, value in fields.items())
    write(pip.torch / "version.py", f"__version__ = {version!r}\n{text}")
    result = isolate(EXTENSION.format("")).fails(
        "brought torch 2.14.1+cu130", f"has torch {version}"
    )
    assert result.fix.endswith(f"-m pip install --no-build-isolation '{project.source}'")


def test_a_torch_that_only_a_pth_file_leads_to_counts_also_for_imported_targets(
    isolate, pip, folder
):
    write(pip.site / "torch.pth", str(mocks.Environment(folder / "elsewhere").add_torch().site))
    body = "add_library(m MODULE m.cpp)\ntarget_link_libraries(m OpBuilder::Torch)"
    isolate(body).fails("has torch 2.5.1")


def test_a_setuptools_build_is_refused_too(isolate, pip, project):
    """BuildExtension asks the same script as this command."""
    pip.add_torch("2.14.1+cpu")
    isolate("").fails("has torch 2.14.1+cpu")
    project.under_run("true").fails("has torch 2.14.1+cpu", "--no-build-isolation")


def test_the_same_build_passes(isolate, pip):
    pip.add_torch("2.14.1+cu130", "13.0")
    isolate(EXTENSION.format("")).ok("only for torch 2.14.1+cu130 for CUDA 13.0")


def test_a_stable_module_needs_only_its_oldest_torch(isolate, pip):
    pip.add_torch("2.10.0+cpu")
    isolate(EXTENSION.format("TORCH_STABLE_ABI 2.10")).ok()
    isolate(EXTENSION.format("TORCH_STABLE_ABI 2.11")).fails("has torch 2.10.0+cpu")


def test_no_toolkit_is_asked_for_on_behalf_of_the_wrong_torch(isolate, pip):
    pip.add_torch("2.14.1+cu126", "12.6")
    result = isolate("find_package(OpBuilder REQUIRED CUDA)", "2.14.1+cu990", "99.0")
    assert "CUDA toolkit" not in result.fails("has torch 2.14.1+cu126").output


def test_nothing_is_to_be_installed_where_the_build_would_not_see_it(isolate, pip, project):
    pip.add_torch("2.14.1+cu130", "13.0")
    write(project.source / "PKG-INFO", "Name: sample\nVersion: 1.0\n")
    write(project.source / "pyproject.toml", "")
    result = isolate(EXTENSION.format("STUBS")).fails("STUBS needs", "This build is isolated")
    assert result.fix.endswith("--no-build-isolation sample==1.0")


@pytest.mark.parametrize(
    ("path", "is_isolated"),
    [(r"C:\Temp\pip-build-env-_x1\site", True), (r"C:\build-env-notes\site", False)],
)
def test_isolation_is_seen_in_windowss_paths(project, pip, path, is_isolated):
    project.python, project.env["PYTHONPATH"] = pip.python, path
    result = project.write("find_package(OpBuilder REQUIRED)", "NONE").configure()
    assert ("This build is isolated" in result.fails("torch").output) == is_isolated


def test_a_repeated_command_holds_no_password(isolate, project, pip, folder):
    """A stand-in for pip, since no index may be asked."""
    pip.add_torch("2.5.1")
    code = """
    import os, subprocess, sys
    site = os.environ["SITE"]
    env = {**os.environ, "PYTHONPATH": site, "PATH": site + ":" + os.environ["PATH"]}
    backend = ["sh", "-c", '"$@" || exit', "sh"]
    sys.exit(subprocess.call(backend + sys.argv[sys.argv.index("--") + 1 :], env=env))
    """
    index = "--index-url=https://me:s3cret@index.invalid/simple"
    project.wrapper = ["sh", "-c", 'SITE=$PYTHONPATH PYTHONPATH= exec "$@"', "sh"]
    project.wrapper += [pip.python, write(folder / "pip", code), "install", index, "--"]
    result = isolate(EXTENSION.format("")).fails("brought torch", "https://me:****@index.invalid")
    assert "s3cret" not in result.output + str(project.record)
