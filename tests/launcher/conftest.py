import pytest
from support.launcher import Launcher


@pytest.fixture(scope="session")
def tools(tmp_path_factory):
    """A folder whose cache holds the trimmer."""
    launcher = Launcher(tmp_path_factory.mktemp("tools"), None)
    launcher.sources("", "int x;").compile().ok()
    return launcher.folder


@pytest.fixture
def launcher(folder, tools):
    return Launcher(folder, tools)
