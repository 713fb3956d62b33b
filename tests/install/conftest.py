import pytest
from support import foreign
from support.project import Project


class Site(Project):
    """An environment, and an index that holds only what the test puts there."""

    def __init__(self, folder, cache, **torch):
        self.venv = foreign.environment(folder / "venv", **torch)
        super().__init__(folder, self.venv.python, cache)
        self.index = folder / "index"
        self.index.mkdir()
        self.env.update(PIP_NO_INDEX="1", PIP_FIND_LINKS=self.index.as_uri())

    def add(self, *arguments, cwd=None):
        return self.opbuilder("install", *arguments, cwd=cwd)

    def refuses(self, *arguments, saying):
        """With the environment as it was."""
        before = foreign.contents(self.venv.prefix)
        result = self.add(*arguments).fails(*saying)
        assert foreign.contents(self.venv.prefix) == before
        return result

    def answer(self, name="demo"):
        """Of its module, imported before torch."""
        code = f"import {name}_native, torch; print({name}_native.answer())"
        return int(self.execute(code).ok().output)

    def native(self, name="demo"):
        return self.module(f"{name}_native", self.venv.site)


@pytest.fixture
def make_site(folder, tmp_path):
    """They share a cache."""
    return lambda name, **torch: Site(folder / name, tmp_path / "cache", **torch)


@pytest.fixture
def site(make_site):
    return make_site("first")


@pytest.fixture
def cuda_site(make_site, real_toolkit):
    site = make_site("cuda", cuda=real_toolkit[1])
    site.env.update(CUDA_HOME=real_toolkit[0], CUDA_VISIBLE_DEVICES="")
    return site
