"""Adam inside the real Lightning and DeepSpeed."""

import re
from pathlib import Path

import pytest
from support import environments
from support.project import ROOT, run, with_sources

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
    return lambda folder, *arguments: run(python, "-B", *arguments, env=env, cwd=folder)


def test_lightning_clips_and_unscales_as_with_torchs_class(run_script, tmp_path):
    result = run_script(tmp_path, SCRIPTS / "with_lightning.py", "store")
    result.ok("bf16-mixed matches", "\n16-mixed matches")


def test_every_stage_of_deepspeed_clips_by_the_whole_norm(run_script, tmp_path):
    result = run_script(tmp_path, SCRIPTS / "with_deepspeed.py", "store")
    result.ok("rank 0 matches", "rank 1 matches")


OFFLOADED = """"zero_force_ds_cpu_optimizer": False,
    "zero_optimization": {"offload_optimizer": {"device": "cpu"},"""


@pytest.mark.parametrize(
    "change", ['"zero_optimization": {', OFFLOADED], ids=["as is", "offloaded"]
)
def test_the_recipe_for_zero_in_the_docs(run_script, tmp_path, change):
    (recipe,) = re.findall(r"# zero.py\n(.*?)```", (ROOT / "docs/adam.md").read_text(), re.DOTALL)
    # It would spend a minute building a quicker all-reduce.
    start = 'import deepspeed\ndeepspeed.ops.__compatible_ops__["deepspeed_shm_comm"] = False\n'
    (tmp_path / "zero.py").write_text(start + recipe.replace('"zero_optimization": {', change))
    launcher = ["-m", "torch.distributed.run", "--nproc-per-node=2", "--local-addr=127.0.0.1"]
    launcher += ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0"]
    assert run_script(tmp_path, *launcher, "zero.py").ok().output.count("loss 0.0") == 2
