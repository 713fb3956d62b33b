"""What is wrong with what a watched build did, whatever its exit status."""

from __future__ import annotations

import textwrap
from pathlib import Path

from .._cmake import Record
from .._runtime.failures import Cause
from . import first_error
from .watch import Watch


def _described(start: str, error: str, cause: Cause | None) -> str:
    return "\n".join([start, textwrap.indent(error, "  "), *filter(None, [cause and str(cause)])])


def _project_of(file: Path, fallback: Path) -> Path:
    return next((folder for folder in file.parents if (folder / ".gitmodules").exists()), fallback)


def _of_compile(watch: Watch, source: Path, is_only_account: bool) -> str:
    """Where the user has seen the output, only a cause that is known is worth saying."""
    record, refusals = watch.choices.record, watch.of("refused")
    if refusals and refusals[0]["fix"]:
        return f"{refusals[0]['text']}\nFix: {refusals[0]['fix']}"
    # A build may try a compile to see what the compiler can do.
    compiled = {event["source"] for event in watch.of("compiled")}
    declared = {file for event in watch.of("sources") for file in event["files"]}
    failures = (event for event in watch.of("failed") if event["source"] not in compiled)
    real = (event for event in failures if event["source"] in declared or not declared)
    if not (failure := next(real, None)):
        return ""
    file, error = Path(failure["source"]), first_error.excerpt(failure["output"])
    cause = first_error.cause(error, _project_of(file, source), record, failure["out_of_memory"])
    if not cause and not is_only_account:
        return ""
    if not cause and "\nFix: " not in error:
        toolkit = (record["toolkit"] or {}).get("version") if file.suffix == ".cu" else None
        against = f"torch {record['torch']['version']}" + f" and CUDA {toolkit}" * bool(toolkit)
        fix = "correct the source, or use a release that is meant for this torch"
        cause = Cause(
            f"the source does not compile with {against}, and OpBuilder has no workaround.", fix
        )
    return _described(f"{file.name} did not compile:", error, cause)


def of_failure(watch: Watch | None, record: Record, source: Path, output: str) -> str:
    """Of a build that has failed, and printed `output`."""
    if watch and (text := _of_compile(watch, source, True)):
        return text
    error = first_error.excerpt(output)
    return _described("its build stopped:", error, first_error.cause(error, source, record))


def of_own_architectures(watch: Watch) -> str:
    """A file may keep one architecture of its own where the project's other files have others."""
    kept = watch.of("own architecture")
    lists = {tuple(event["architectures"] or ()) for event in watch.of("compiled")}
    plain = any(event["architectures"] == [] for event in watch.of("compiled"))
    if not kept or plain or len(lists - {()}) > 1:
        return ""
    own = kept[0]["names"][-1]
    at = len(own.rstrip("af")) - 1
    return (
        f"{Path(kept[0]['source']).name} compiles only for sm_{own}, like all of the project.\n"
        f"Fix: use it on such a GPU, with --arch {own[:at]}.{own[at:]}"
    )


def problem(watch: Watch, folder: Path, failed: bool) -> str:
    """For `opbuilder run`, whose command has already printed its own errors."""
    # A build may link a file again.
    for event in {event["file"]: event for event in watch.of("extension")}.values():
        # Only now, since a command that builds nothing needs no pyelftools.
        from .._diagnose import proof

        name, gpus = Path(event["file"]).name, [] if watch.plan.guessed else watch.plan.gpus
        if event["error"]:
            unchecked = "If its package makes it load, set OPBUILDER_VERIFY=OFF.\n"
            return proof.describe(name, event["error"], unchecked)
        if text := proof.lacking_code([Path(event["copy"])], gpus):
            fix = "have its build call $CUDA_HOME/bin/nvcc, and no nvcc by another path"
            return f"{name} {text}\nFix: {fix}"
    refused = bool(watch.of("refused"))
    return _of_compile(watch, folder, refused) if failed or refused else ""
