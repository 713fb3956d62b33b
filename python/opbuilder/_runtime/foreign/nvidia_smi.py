"""Stands in for nvidia-smi while a project is built, with a GPU for each chosen architecture.

Usage: foreign.nvidia_smi ARGUMENT...
"""

from __future__ import annotations

import argparse
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from .. import MAIN, cache
from . import plan as plans
from .plan import Plan

NOTE = "answered the project's questions about the GPU for the chosen architectures"


def name_of(gpu: int) -> str:
    return "NVIDIA GPU of compute capability {}.{}".format(*divmod(gpu, 10))


def _folder(plan: Plan) -> str:
    return os.path.join(plan.folder, "gpus")


def put_on_path() -> None:
    plan, path = plans.load(), os.environ.get("PATH", "").split(os.pathsep)
    if plan and plan.gpus and _folder(plan) not in path:
        command = shlex.join([sys.executable, "-ISB", MAIN, "foreign.nvidia_smi"])
        script = cache.make_folder(Path(_folder(plan))) / "nvidia-smi"
        cache.write_whole(script, os.fsencode(f'#!/bin/sh\nexec {command} "$@"\n'), 0o755)
        os.environ["PATH"] = os.pathsep.join([_folder(plan), *path])


def _real(plan: Plan) -> tuple[str, bool]:
    """The program if it works, and whether it sees just the chosen GPUs."""
    path = (entry for entry in os.environ["PATH"].split(os.pathsep) if entry != _folder(plan))
    if not (program := shutil.which("nvidia-smi", path=os.pathsep.join(path))):
        return "", False
    query = [program, "--query-gpu=compute_cap", "--format=csv,noheader"]
    done = subprocess.run(query, capture_output=True, text=True)
    seen = done.stdout.replace(".", "").split()
    return program * (not done.returncode), {*seen} == {*map(str, plan.gpus)}


def main() -> None:
    if not (plan := plans.load()):
        sys.exit("nvidia-smi: the build that this stood in for has ended")
    parser = argparse.ArgumentParser("nvidia-smi", add_help=False, allow_abbrev=False)
    parser.add_argument("--query-gpu", default="")
    parser.add_argument("--format", default="")
    parser.add_argument("-i", "--id")
    asked, _ = parser.parse_known_args()
    program, has_the_chosen_gpus = _real(plan)
    if program and (has_the_chosen_gpus or "compute_cap" not in asked.query_gpu):
        os.execv(program, [program, *sys.argv[1:]])
    plan.note(NOTE)
    fields = [field.strip() for field in asked.query_gpu.split(",") if field]
    if fields and "noheader" not in asked.format:
        print(", ".join(fields))
    for index, gpu in enumerate(plan.gpus):
        facts = {"index": index, "count": len(plan.gpus), "compute_cap": gpu / 10}
        names = dict.fromkeys(("name", "gpu_name"), name_of(gpu))
        row = ", ".join(str({**facts, **names}.get(field, "[N/A]")) for field in fields)
        if asked.id in (None, str(index)):
            print(row or f"GPU {index}: {name_of(gpu)}")


if __name__ == "__main__":
    main()
