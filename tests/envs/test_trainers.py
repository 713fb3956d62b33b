"""Adam inside the real Lightning and DeepSpeed."""

from pathlib import Path

import pytest
from support import environments
from support.project import run, with_sources

pytestmark = pytest.mark.thorough

SCRIPTS = Path(__file__).with_name("trainers")
# With what they need, but for torch, which is not to be downloaded again.
WITHOUT_DEPENDENCIES = "pytorch-lightning==2.6.6 torchmetrics==1.9.0 deepspeed==0.20.4"
SMALL = "lightning-utilities pyyaml tqdm einops hjson msgpack psutil py-cpuinfo pydantic pytest"


@pytest.fixture(scope="module")
def run_script(shared_cache):
    python, site = environments.get("newest") / "bin/python", environments.HOME / "trainers"

    def install():
        pip = [python, "-m", "pip", "install", "-q", "--target", site]
        for words in (SMALL, f"--no-deps {WITHOUT_DEPENDENCIES}"):
            run(*pip, *words.split(), env=environments.installer_env()).ok()

    environments.kept("trainers", site, f"{SMALL} {WITHOUT_DEPENDENCIES}", install)
    env = with_sources(
        OPBUILDER_CACHE_DIR=shared_cache,
        DS_ACCELERATOR="cpu",
        GLOO_SOCKET_IFNAME="lo",
        OMP_NUM_THREADS=1,
    )
    env["PYTHONPATH"] += f":{site}"
    return lambda name, folder: run(python, "-B", SCRIPTS / name, "store", env=env, cwd=folder)


def test_lightning_clips_and_unscales_as_with_torchs_class(run_script, tmp_path):
    run_script("with_lightning.py", tmp_path).ok("bf16-mixed matches", "\n16-mixed matches")


def test_every_stage_of_deepspeed_clips_by_the_whole_norm(run_script, tmp_path):
    run_script("with_deepspeed.py", tmp_path).ok("rank 0 matches", "rank 1 matches")
