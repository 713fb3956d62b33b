import pytest
from support.jit import Jit


@pytest.fixture
def jit(folder, pip):
    return Jit(folder, pip.add_torch().python)


@pytest.fixture
def cuda_jit(folder, cuda_environment, real_toolkit):
    jit = Jit(folder, cuda_environment.python)
    jit.env.update(CUDA_HOME=real_toolkit[0], TORCH_CUDA_ARCH_LIST="8.0")
    return jit
