"""Every install command that OpBuilder can spell, solved by the tool that it names."""

import re
import shlex
import shutil
from itertools import chain

import pytest
from opbuilder._install.recipe import tomllib
from opbuilder._run.first_error import SYSTEM_PACKAGES
from support import environments, fixes, mocks
from support.project import ROOT, run, with_sources

INSTALLERS = "pip", "uv", "micromamba", "pixi"
SPELLS = re.compile(r" _opbuilder_(pip\w*|conda_(install|create)|native_install)\((?!\w+\))")
# Functions whose commands are not collected, and why.
ELSEWHERE = {
    "_opbuilder_explain_wheel": "repeats torch's own requirement; tests/envs runs it",
    "_opbuilder_audit_wheels": "only uninstalls",
    "_opbuilder_refuse_library": "names the user's library, and says that the name may differ",
    "_opbuilder_explain_fallback_compiler": "names a GCC that is older than one at hand",
    "_opbuilder_claim_build_tree": "installs the user's own project; tests/envs runs it",
    "_opbuilder_no_isolation_command": "repeats the user's command and build requirements",
    "_opbuilder_own_conda_install": "names no package; Python adds those, such as SYSTEM_PACKAGES",
}


def minors(package, oldest):
    """The last version of each minor release."""
    last = {tuple(map(int, v.split(".")[:2])): v for v in fixes.releases(package)}
    return {f"{key[0]}.{key[1]}": version for key, version in last.items() if key >= oldest}


@pytest.fixture(scope="session")
def cudas():
    return list(minors("cuda-toolkit", (11, 8)))


@pytest.fixture(scope="session")
def torches():
    return list(minors("torch", (2, 1)).values())


@pytest.mark.parametrize("installer", INSTALLERS)
def test_toolkits_and_components(place, solve_all, cudas, installer):
    solve_all([c for cuda in cudas for c in place(installer).commands("cuda", cuda=cuda)])


def test_wheels_for_windows(place, solve_all, cudas, torches):
    commands = [c for cuda in cudas for c in place("uv").commands("cuda", cuda=cuda, windows=True)]
    commands += [c for torch in torches for c in place("uv").commands("torch", torch, windows=True)]
    solve_all([command for command in commands if command.startswith("uv ")], windows=True)


@pytest.mark.parametrize("installer", INSTALLERS)
@pytest.mark.parametrize("kind", ["compiler", "other"])
def test_compilers_pybind11_and_tools(place, solve_all, installer, kind):
    solve_all(place(installer).commands(kind, cuda="12.6"))


def test_compilers_where_there_is_no_conda(place, solve_all):
    commands = place("pip").commands("compiler", conda=False)
    solve_all([command for command in commands if "apt-get" in command])


@pytest.mark.parametrize("installer", ["pip", "uv"])
def test_torch_from_an_index(place, solve_all, torches, installer):
    others = [f"{torches[-1]}+{tag}" for tag in ("cpu", "cu130", "rocm7.14", "xpu")]
    versions = [*torches, *others, "2.17.0.dev20261201+cu132"]
    solve_all([c for version in versions for c in place(installer).commands("torch", version)])


@pytest.mark.parametrize("installer", ["micromamba", "pixi"])
def test_torch_from_conda(place, solve_all, installer):
    solve_all(place(installer).commands("torch"))


@pytest.mark.parametrize("installer", INSTALLERS)
def test_what_opbuilder_itself_needs(place, solve_all, installer):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    needs = chain(project["dependencies"], *project["optional-dependencies"].values())
    needs = [need for need in needs if not need.startswith("opbuilder[")]
    code = f"from opbuilder import _installing; print(_installing.command(*{needs}))"
    command = run(place(installer).environment.python, "-B", "-c", code, env=with_sources())
    solve_all([command.ok().output.strip()])


def test_the_packages_of_missing_headers(solve_all):
    debian, conda = map(" ".join, zip(*SYSTEM_PACKAGES.values(), strict=True))
    solve_all([f"apt-get install {debian}", f"micromamba create -n x -c conda-forge {conda}"])


def test_no_function_that_spells_a_command_is_left_out(place):
    reached = set()
    for installer in ("uv", "micromamba"):
        for kind in ("cuda", "compiler", "torch", "other"):
            place(installer).commands(kind, cuda="12.6", trace=reached)
    missed = []
    for file in sorted((ROOT / "cmake/detail").rglob("*.cmake")):
        for match in re.finditer(r"(?ms)^function\(\s*(\w+).*?^endfunction", file.read_text()):
            # Those in installers.cmake only put others' packages into words.
            spelt = file.stem != "installers" and SPELLS.search(fixes.LITERAL.sub("", match[0]))
            if spelt and match[1] not in reached | set(ELSEWHERE):
                missed.append(match[1])
    assert not missed, "call these in tests/fixes/commands.cmake"


@pytest.mark.parametrize(
    ("command", "kind"),
    [
        ("uv pip install --python {} 'nvidia-cuda-cccl==13.4.*'", fixes.WRONG),
        ("uv pip install --python {} 'cuda-toolkit[cufile]==12.1.*'", fixes.WRONG),
        ("micromamba create -n x -c conda-forge cuda-version=12.1 cuda-crt", fixes.WRONG),
        ("micromamba create -n x -c conda-forge cuda-version=12.1 cuda-nvvm-impl", fixes.WRONG),
        ("micromamba create -n x -c conda-forge cuda-version=12.6 gxx=14 cuda-nvcc", fixes.WRONG),
        ("micromamba create -n x -c conda-forge cuda-version=99.0 cuda-cccl", fixes.OUT_OF_REACH),
        ("micromamba create -n x -c conda-forge 'cuda-version>=12,<12.2' cuda-crt", fixes.WRONG),
        (
            "micromamba create -n x -c conda-forge 'cuda-version>=99,<99.1' cuda-cccl",
            fixes.OUT_OF_REACH,
        ),
    ],
)
def test_a_wrong_command_does_not_pass_for_one_out_of_reach(place, command, kind):
    verdict = fixes.solve(command.format(shlex.quote(str(place("uv").environment.python))))
    assert verdict.kind == kind, verdict.text


def test_nothing_displaces_the_wheels_of_a_real_torch(solve_all, tmp_path):
    python = environments.get("newest") / "bin/python"
    commands = fixes.collect(python, tmp_path, "cuda")
    uv = f"uv pip install --python {python}"
    # uv says what it would remove.
    commands = [c.replace(f"{python} -m pip install", uv) for c in commands if " pip " in c]
    for command, verdict in zip(commands, solve_all(commands), strict=True):
        removed, added = (set(re.findall(rf"(?m)^ \{sign} (\S+)", verdict.text)) for sign in "-+")
        assert added and removed <= added, f"{command}\n{verdict.text}"


def test_a_real_conda_torch_is_mended_or_replaced(solve_all, tmp_path):
    prefix = environments.get("cpu")
    with_cuda, _, again, *_ = solve_all(fixes.collect(prefix / "bin/python", tmp_path, "torch"))
    assert re.search(r"\+ pytorch +\S+ +cuda", with_cuda.text), with_cuda.text
    assert re.search(r"o libtorch +2.14.1 +cpu", again.text), again.text


def test_a_fix_mends_one_environment_of_a_pixi_workspace(project, tmp_path):
    manifest = fixes.pixi_workspace(
        tmp_path / "a b",
        """
        [feature.gpu.dependencies]
        python = "3.11.*"
        [environments]
        train = { features = ["gpu"], no-default-feature = true }
        """,
    )
    fixes.tool("pixi", "install", "--manifest-path", manifest, "-e", "train").ok()
    environment = mocks.Environment(manifest.parent / ".pixi/envs/train")
    project.python = environment.add_torch().python
    shutil.rmtree(environment.torch / "include/pybind11")
    fix = project.opbuilder("doctor").fails("without the pybind11 headers").fix
    assert fix.startswith("pixi add")
    fixes.tool("sh", "-c", fix).ok()
    project.opbuilder("doctor").ok()


def test_torch_index_knows_the_indexes_that_the_newest_torch_names(project):
    code = "import torch; print(*torch.cuda.PYTORCH_RELEASES_CODE_CC)"
    named = run(environments.get("newest") / "bin/python", "-W", "ignore", "-c", code).ok()
    for cuda in named.output.split():
        project.opbuilder("torch-index", cuda).ok(f"/whl/cu{cuda.replace('.', '')}")
