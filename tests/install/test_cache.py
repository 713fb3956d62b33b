"""A cached wheel is used exactly while nothing that it was built from has changed."""

from support import foreign
from support.project import write

BUILT, CACHED = "built in", "from the cache"


def wheel(site, *specs):
    return site.opbuilder("wheel", *specs, "-w", site.binary)


def test_a_second_environment_with_the_same_torch(site, make_site):
    foreign.publish(site.index)
    site.add("demo").ok(BUILT)
    links = "-f", site.index
    second = make_site("second")
    site.venv.prefix.rename(site.venv.prefix.with_name("gone"))
    assert "preparing" not in second.add(*links, "demo").ok(CACHED).output
    assert second.answer() == 42
    wheel(second, *links, "demo", "--rebuild").ok(BUILT)
    make_site("third", version="2.6.0").add(*links, "demo").ok(BUILT)
    second.opbuilder("cache").ok("wheels/wheel-")


def test_whatever_the_build_reads_counts(site):
    header = write(site.source.parent / "shared/answer.h", "#define ANSWER 1")
    flags = write(site.source.parent / "shared/flags", "-DMORE=0")
    code = """
    FLAGS["module.cpp"] = open("../shared/flags").read()
    FLAGS["module.cpp"] += " -DSWITCH=" + os.getenv("DEMO_%s" % "X", "0")
    """
    cxx = '#include "../shared/answer.h"'
    foreign.project(site.source, code=code, cxx=cxx, answer="ANSWER + MORE + SWITCH")
    site.add(site.source).ok(BUILT)
    site.env["UNRELATED_TO_IT"] = "1"
    site.add(site.source).ok(CACHED)

    changes = {
        2: lambda: write(header, "#define ANSWER 2"),
        12: lambda: write(flags, "-DMORE=10"),
        112: lambda: site.env.update(DEMO_X="100"),
        5: lambda: foreign.project(site.source, answer=5),
    }
    for expected, change in changes.items():
        change()
        site.add(site.source).ok(BUILT)
        assert site.answer() == expected


def test_a_damaged_or_untrusted_entry_is_built_again(site):
    foreign.publish(site.index)
    wheel(site, "demo").ok(BUILT)
    (file,) = site.env["OPBUILDER_CACHE_DIR"].glob("wheels/*/*.whl")
    file.write_bytes(file.read_bytes()[:-9])
    wheel(site, "demo").ok(BUILT)
    file.chmod(0o666)
    wheel(site, "demo").ok(BUILT)
