import pytest
from support import environments
from support.project import Project


@pytest.fixture
def project(folder, tmp_path):
    """With a cache of its own, since each test ends by clearing it."""
    return environments.beside_cuda_13(Project(folder, cache=tmp_path / "cache"))
