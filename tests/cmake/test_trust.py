"""CMake and Python trust a cache by one rule."""

import os

import pytest
from opbuilder._runtime import cache


def world(folder, case):
    """Returns a cache folder, after changing what lies on the way to it."""
    root = folder / "top/parent/cache"
    root.mkdir(parents=True)
    (folder / "open").mkdir()
    (folder / "open").chmod(0o777)
    (folder / "open/link").symlink_to(root)
    (folder / "link").symlink_to(root)
    name, mode, *owner = case.split()
    (folder / name).chmod(int(mode, 8))
    if "stranger" in owner:
        if os.getuid() != 0:
            pytest.skip("only root can give a folder to another user")
        os.chown(root, 12345, 12345)
    return next((folder / word for word in owner if "link" in word or "new" in word), root)


@pytest.mark.parametrize(
    ("case", "trusted"),
    [
        ("top/parent 775", True),
        ("top/parent 1777", True),
        ("top/parent 1777 top/parent/new", True),
        ("top/parent 755 link", True),
        ("top 777", False),
        ("top/parent 777", False),
        ("top/parent 777 top/parent/new", False),
        ("top/parent 777 link", False),
        ("top/parent 755 open/link", False),
        ("top/parent 1777 stranger", False),
        ("top/parent/cache 1777", False),
        ("top/parent/cache 1777 link", False),
    ],
)
def test_both_agree(cpu, folder, case, trusted):
    root = cpu.env["OPBUILDER_CACHE_DIR"] = world(folder, case)
    assert (cache.open_to_all(root) is None) == trusted
    output = cpu.write("find_package(OpBuilder REQUIRED)").configure().ok().output
    assert ("not using the cache" not in output) == trusted
    assert bool(list(root.glob("probes/*"))) == trusted


def test_an_entry_that_any_user_can_edit_is_neither_made_nor_read(cpu, folder):
    count = cpu.env["COUNT_IMPORTS"] = folder / "count"
    cpu.wrapper = ["sh", "-c", 'umask 0 && exec "$@"', "sh"]
    cpu.write("find_package(OpBuilder REQUIRED)").configure().ok()
    entries = list(cpu.env["OPBUILDER_CACHE_DIR"].glob("probes/*"))
    assert entries and not any(path.stat().st_mode & 0o002 for path in entries)
    for path in entries:
        path.chmod(0o666)
    cpu.binary = cpu.binary.with_name("other")
    cpu.configure().ok()
    assert count.read_text() == "xx"
