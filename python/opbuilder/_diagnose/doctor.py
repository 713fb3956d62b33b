"""opbuilder doctor: the record on one screen."""

from __future__ import annotations

import json
import os
import re
import shlex
import sys
import textwrap
from pathlib import Path
from typing import Any

from .._cmake import Record
from .._paths import ROOT
from .._runtime.proof import Request
from . import environment, jit

MOST_ROWS = 8
SEVERITIES = ["error", "warning", "note"]


def _problems(record: Record) -> list[dict[str, Any]]:
    found = list(record["findings"])
    if record["problem"]:
        found.insert(0, {"severity": "error", "subject": None, **record["problem"]})
    return sorted(found, key=lambda problem: SEVERITIES.index(problem["severity"]))


def _is_libtorch(record: Record) -> bool:
    return bool(record["torch"]) and not record["python"]["executable"]


def _gpu_kind(record: Record) -> str | None:
    """The name of the device code that torch runs, as CUDA or ROCm."""
    label: str | None = (record["backend"] or {}).get("label")
    return label


def _ops(record: Record) -> list[dict[str, Any]]:
    """Whether each kind of code can be built. `cuda` is None where there is no such code."""
    stopped = record["_private"]["blocked"]
    cpu = not record["problem"] and "extensions" not in stopped
    cuda = cpu and bool(_gpu_kind(record)) and "cuda" not in stopped
    if _is_libtorch(record):
        return [{"name": "your libraries", "cpu": cpu, "cuda": cuda}]
    ops: list[dict[str, Any]] = [{"name": "your extensions", "cpu": cpu, "cuda": cuda}]
    cpu = cpu and not {"kernels", "jit"} & {*stopped}
    # Our own ops use their GPU kernels only on NVIDIA's GPUs.
    for_nvidia = _gpu_kind(record) in ("CUDA", None)
    for project in sorted(Path(ROOT, "kernels").glob("*/CMakeLists.txt")):
        has_cuda = for_nvidia and any(project.parent.rglob("*.cu"))
        ops.append({"name": project.parent.name, "cpu": cpu, "cuda": cuda if has_cuda else None})
    return ops


def _short(text: str) -> str:
    home = os.path.join(os.path.expanduser("~"), "")
    return re.sub(f"(^| ){re.escape(home)}", r"\1~/", text) if len(home) > 1 else text


def _candidates(section: dict[str, Any] | None, all_lose: bool = False) -> list[str]:
    """The winner first. Those that lost alike share a line."""
    rows = sorted((section or {}).get("candidates", []), key=lambda row: bool(row["rejected"]))
    alike: dict[tuple[str, str], list[str]] = {}
    for row in rows:
        verdict = row["rejected"] or f"from {row['found_through']}"
        alike.setdefault((row["version"] or "", verdict), []).append(row["path"])
    shown = list(alike.items())[:MOST_ROWS]
    width = max((len(version) for (version, _), _ in shown), default=0)
    lines: list[str] = []
    for (version, verdict), paths in shown:
        mark = "-" if lines or rows[0]["rejected"] or all_lose else "*"
        more = f" and {len(paths) - 1} more" if len(paths) > 1 else ""
        lines.append(_short(f"{mark} {version:{width}}  {paths[0]}{more}: {verdict}"))
    if hidden := len(rows) - sum(len(paths) for _, paths in shown):
        lines.append(f"  and {hidden} more, which --json lists")
    return lines or ["none was found"]


def _torch(record: Record) -> str:
    torch = record["torch"]
    if not torch:
        return "cannot be used"
    kind = _gpu_kind(record)
    release = torch["cuda"] or torch["hip"] or ""
    if xpu := torch.get("xpu"):
        release = f"{xpu[:4]}.{xpu[4:6].removeprefix('0')}"
    cuda = f"{kind} {release}".strip() if kind else "no CUDA"
    abi = "" if torch["cxx11_abi"] or os.name == "nt" else ", the old C++ ABI"
    return f"{torch['version']}, {cuda}, C++{torch['cxx_standard']}{abi}"


def _gpus(gpus: dict[str, Any] | None) -> str:
    if not gpus:
        return "were not looked for"
    driver = f", with a driver for CUDA {gpus['driver_cuda']}" if gpus["driver_cuda"] else ""
    return (" ".join(gpus["capabilities"]) or "none is visible") + driver


def _can_build(op: dict[str, Any], kind: str | None) -> str:
    if not op["cpu"]:
        return f"{op['name']}: no"
    return f"{op['name']}: " + {True: f"CPU and {kind}", False: "CPU only", None: "CPU"}[op["cuda"]]


def _summary(report: Record) -> dict[str, list[str]]:
    python, torch, archs = report["python"], report["torch"], report["architectures"]
    lines = {"Python": _candidates(python), "torch": [_torch(report)]}
    if python["executable"]:
        lines["Python"] = [f"{python['version']}, {_short(python['executable'])}"]
    elif _is_libtorch(report):
        lines["Python"] = ["none is needed"]
        lines["torch"].append(f"{_short(torch['root'])} (from {torch['found_through']})")
    if icpx := report.get("sycl_compiler"):
        lines["SYCL compilers"] = _candidates(icpx)
        if "path" in icpx:
            lines["SYCL runtime"] = [_short(icpx["runtime"])]
            lines["ocloc"] = [_short(icpx["ocloc"] or "none was found")]
    elif torch and not report["toolkit"] and not torch["cuda"]:
        lines["toolkits"] = ["none is needed, since this torch has no CUDA"]
    else:
        lines["toolkits"] = _candidates(report["toolkit"], all_lose=not torch)
    host, cxx = report["host_compiler"], report["cxx_compiler"]
    if host and cxx and host.get("path", "") == cxx.get("path"):
        lines["compilers"] = _candidates(host)
    else:
        lines["C++ compilers"] = _candidates(cxx, all_lose=not torch)
        if host:
            role = "host" if (report["backend"] or {}).get("name") in ("nvcc", "xpu") else "GPU"
            lines[f"{role} compilers"] = _candidates(host)
    lines["GPUs"] = [_gpus(report["gpus"])]
    if archs:
        lines["architectures"] = [f"{' '.join(archs['list'])} (from {archs['found_through']})"]
    lines["can build"] = [_can_build(op, _gpu_kind(report)) for op in report["ops"]]
    return lines


def _screen(report: Record, private: Record) -> str:
    lines = [
        f"{title if at == 0 else '':16}{text}"
        for title, texts in _summary(report).items()
        for at, text in enumerate(texts)
    ]
    for problem in report["problems"]:
        # The tables above have the candidates that an error would list.
        first, *rest = private["briefs"].get(problem["message"], problem["message"]).split("\n")
        rest += [f"Fix: {problem['fix']}"] if problem["fix"] else []
        lines += ["", f"{problem['severity']}: {first}", *(textwrap.indent(s, "  ") for s in rest)]
    for note in private["notes"]:
        lines += ["", f"note: {note}"]
    if report["ok"]:
        lines += ["", "Nothing blocks a build."]
    return "\n".join(lines)


def _stale(record: Record) -> list[dict[str, Any]]:
    """A finding for each installed extension that was built for another torch."""
    python = record["python"]["executable"]
    if not python or not record["torch"] or sys.platform != "linux":
        return []
    try:
        from . import installed, subject
    except ModuleNotFoundError:  # In a clone, with no pyelftools.
        return []
    facts = subject.locate(python, None)
    packages = installed.packages(facts["path"][1:], facts["suffixes"])
    request = Request(python, "", record["_private"]["seconds"])
    fix = shlex.join(["opbuilder", "install", "--stale", "--python", python])
    return [
        {
            "severity": "warning",
            "subject": "stale",
            "message": f"{name} {packages[name].version} does not fit this torch: {reason}",
            "fix": fix,
        }
        for name, reason in installed.for_another_torch(
            packages.values(), record["torch"], request
        ).items()
    ]


def run(python: str | None, as_json: bool) -> int:
    record = environment.describe(python, "all")
    for message, fix in () if _is_libtorch(record) else jit.problems():
        finding = {"severity": "error", "subject": "jit", "message": message, "fix": fix or None}
        record["findings"].append(finding)
        record["_private"]["blocked"].append("jit")
    record["findings"] += _stale(record)
    problems = _problems(record)
    report = {
        "ok": all(problem["severity"] != "error" for problem in problems),
        "problems": problems,
        "ops": _ops(record),
        **{name: value for name, value in record.items() if not name.startswith("_")},
    }
    print(json.dumps(report, indent=2) if as_json else _screen(report, record["_private"]))
    return 0 if report["ok"] else 1
