import pytest
from support import environments
from support.project import Project


@pytest.fixture
def project(folder, shared_cache):
    return environments.beside_cuda_13(Project(folder, cache=shared_cache))
