import os
import shutil

import pytest
from support.project import Project


@pytest.fixture
def project(folder, shared_cache):
    """As on a machine with CUDA 13 installed, whose toolkit comes first and fits few torches."""
    project = Project(folder, cache=shared_cache)
    installer = os.path.dirname(shutil.which("micromamba") or "/usr/bin/micromamba")
    path = f"/usr/local/cuda/bin:/usr/bin:/bin:{installer}"
    project.env.update(CUDA_HOME="/usr/local/cuda", PATH=path)
    return project
