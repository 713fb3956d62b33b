"""The tutorial and each how-to page, followed from top to bottom with the newest torch."""

import os
import shutil

import pytest
from support import environments, installers, manual, packages
from support.project import ROOT, write

pytestmark = pytest.mark.thorough
#: The first shows torchsort being built, and the later pages then find it in the cache.
PAGES = sorted(manual.guides(), key=lambda page: page != "how-to/install")


def steps(page):
    return manual.blocks(manual.DOCS / f"{page}.md")


def point_scripts_at(prefix):
    """Those of a copied venv would still start the shared one, and install into it."""
    old = os.fsencode(environments.get("newest"))
    for script in prefix.glob("bin/*"):
        if script.is_file() and not script.is_symlink() and old in (text := script.read_bytes()):
            script.unlink()
            script.write_bytes(text.replace(old, os.fsencode(prefix)))
            script.chmod(0o755)


@pytest.fixture
def reader(tmp_path, shared_cache):
    """In an activated venv with torch and OpBuilder, beside the sources that the pages build."""
    home, work = tmp_path / "home", tmp_path / "work"
    shutil.copytree(ROOT, home / "opbuilder", ignore=shutil.ignore_patterns(".git", "build"))
    shutil.copytree(ROOT / "examples/cuda", work / "csrc")
    wheels = installers.opbuilder_wheel(tmp_path / "wheels")
    with environments.copy_of("newest", "manual") as prefix:
        point_scripts_at(prefix)
        env = environments.installer_env() | {
            "HOME": home,
            "SCRATCH": tmp_path / "scratch",
            "PATH": f"{prefix}/bin:/usr/local/cuda/bin:/usr/bin:/bin",
            "VIRTUAL_ENV": prefix,
            "PYTHONPATH": "",
            "PIP_CONSTRAINT": write(tmp_path / "pins.txt", packages.TORCHSORT),
            "OPBUILDER_CACHE_DIR": shared_cache,
            "CUDA_VISIBLE_DEVICES": "",
            "TORCH_CUDA_ARCH_LIST": "8.0",
        }
        reader = manual.Reader(work, env, tmp_path / "variables")
        reader.shell(f"pip install -q {wheels}/*.whl").ok()
        yield reader


@pytest.mark.parametrize("page", PAGES)
def test_a_page(reader, page):
    # What each page says that it starts from.
    if page in ("how-to/edit", "how-to/publish"):
        reader.shell("opbuilder new my_ops; cd my_ops").ok()
    elif page == "how-to/debug":
        reader.follow(steps("how-to/from-setup-py")[:2])
    reader.follow(steps(page))
