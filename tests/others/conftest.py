import pytest
from support.project import Project


@pytest.fixture
def project(folder, tmp_path):
    """With a cache of its own, since each test ends by clearing it."""
    project = Project(folder, cache=tmp_path / "cache")
    project.env.update(CUDA_HOME="/usr/local/cuda", PATH="/usr/local/cuda/bin:/usr/bin:/bin")
    return project
