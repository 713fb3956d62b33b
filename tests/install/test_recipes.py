"""Recipes are data, and users can add their own."""

import pytest
from opbuilder._install import recipe
from support import foreign
from support.project import write

SWITCHED = {"code": "FLAGS['module.cpp'] = '-DN=%d' % len(os.getenv('SWITCH', ''))", "answer": "N"}


@pytest.fixture
def recipes(site):
    return site.env["HOME"] / ".config/opbuilder/recipes"


def test_ours_are_valid(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    found = {path.stem: recipe.find(path.stem, True) for path in recipe.OURS.iterdir()}
    assert all(map(any, found.values()))
    assert found["natten"].switches(["8.0", "9.0"], 4)["NATTEN_CUDA_ARCH"] == "8.0;9.0"
    assert not any(recipe.find("gsplat", with_cuda=False))


def test_switches_stay_text_and_yield_to_the_users(site, recipes):
    foreign.project(site.source, "my_demo", **SWITCHED)
    recipes.mkdir(parents=True)
    (recipes / "My-Demo.TOML").write_bytes(b"\xef\xbb\xbf[environment]\r\nSWITCH = '$(x) {y}'\r\n")
    site.add(site.source).ok("set SWITCH=$(x) {y}, as the recipe for this package says")
    assert site.answer("my_demo") == 8
    write(recipes / "My-Demo.TOML", "environment = { SWITCH = 'ab' }")
    site.add(site.source).ok("built in")
    assert site.answer("my_demo") == 2
    site.env["SWITCH"] = "abc"
    site.add(site.source).ok()
    assert site.answer("my_demo") == 3


def test_modules_that_must_exist(site, recipes):
    foreign.publish(site.index)
    foreign.publish_wheel(site.index, "demo")
    write(recipes / "demo.toml", "modules = ['demo.absent']")
    site.refuses(
        "demo", saying=["it lacks demo.absent, which the recipe for this package requires"]
    )
    write(recipes / "demo.toml", "modules = ['demo_native']")
    site.add("demo").ok("passed over the wheel of demo 1.0: it lacks demo_native")


def test_a_refusal_comes_before_any_of_its_code_runs(site, folder):
    limit = (
        "[[cannot_build]]\nversions = '<2'\ntorch = '>=2.5'\nreason = 'old.'\nworks_with = '2.4'"
    )
    site.env["OPBUILDER_RECIPES"] = write(folder / "recipes/demo.toml", limit).parent
    foreign.publish(site.index, code="raise SystemExit('it ran')")
    site.refuses("demo", saying=["demo 1.0 cannot be built with torch 2.5.1: old.", "Fix: use 2.4"])
    foreign.publish(site.index, version="2.0")
    site.add("demo").ok()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("modules = [", "no valid TOML"),
        ("run = 'make'", "unknown key 'run'"),
        ("modules = 'one'", "wrong type"),
        ("environment = { A = 1 }", "in quotes"),
        ("environment = { LD_PRELOAD = 'x.so' }", "not LD_PRELOAD"),
        ("environment = { NVCC_APPEND_FLAGS = '-ccbin x' }", "not NVCC_APPEND_FLAGS"),
        ("[[cannot_build]]\ntorch = '>2'", "needs a reason"),
        ("[[cannot_build]]\ntorch = 'new'\nreason = ''\nworks_with = ''", "new"),
    ],
)
def test_a_bad_recipe_is_named(monkeypatch, folder, text, message):
    monkeypatch.setenv("OPBUILDER_RECIPES", str(write(folder / "demo.toml", text).parent))
    with pytest.raises(ValueError, match=f"demo.toml.*{message}"):
        recipe.find("demo", True)
