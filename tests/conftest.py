import os
import signal

import pytest

pytest.register_assert_rewrite("support")

from support import mocks, toolkit  # noqa: E402
from support.project import Project  # noqa: E402

# A shell's background job ignores it, and so would the commands that tests interrupt.
if signal.getsignal(signal.SIGINT) == signal.SIG_IGN:
    signal.signal(signal.SIGINT, signal.default_int_handler)

# It is meant for this run, which has read it, and would deselect in those that tests start.
os.environ.pop("PYTEST_ADDOPTS", None)


@pytest.fixture
def folder(tmp_path):
    """Every test works under a name with a space and non-ASCII letters."""
    path = tmp_path / "a b \u00e9\u6f22"
    path.mkdir()
    return path


@pytest.fixture
def conda(folder):
    """A conda environment with no torch yet."""
    return mocks.Environment(folder / "conda" / "envs" / "train", conda=True)


@pytest.fixture
def pip(folder):
    """A venv with no torch yet."""
    return mocks.Environment(folder / "venv")


@pytest.fixture
def project(folder):
    return Project(folder)


@pytest.fixture
def isolated(project):
    """A project that sees none of this machine's toolkits and compilers."""
    project.options.append("-DCMAKE_IGNORE_PATH=/usr;/bin;/opt")
    return project


@pytest.fixture
def cpu(project, pip):
    """A project with a mock CPU torch."""
    project.python = pip.add_torch().python
    return project


@pytest.fixture(scope="session")
def shared_cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.fixture(scope="session")
def real_toolkit():
    """The root and release of a real toolkit on this machine."""
    return toolkit.find() or pytest.skip("needs a real toolkit outside conda")


@pytest.fixture(scope="session")
def cuda_environment(tmp_path_factory, real_toolkit):
    prefix = tmp_path_factory.mktemp("cuda") / "venv"
    return mocks.Environment(prefix).add_torch(cuda=real_toolkit[1])


@pytest.fixture
def cuda(folder, cuda_environment, real_toolkit, shared_cache):
    """A project with a real nvcc, a mock torch that fits it, and no visible GPU."""
    project = Project(folder, cuda_environment.python, shared_cache)
    project.env.update(CUDA_HOME=real_toolkit[0], CUDA_VISIBLE_DEVICES="")
    return project
