import json
import os
import sys

from snakemake.exceptions import WorkflowError

from foldline.workflow import StepError
from foldline.workflow.fingerprints import code, file_digest, stamp, versions
from foldline.workflow.plan import Plan

try:
    plan = Plan(config, cores=workflow.resource_settings.cores or 1)
except StepError as error:
    raise WorkflowError(str(error)) from None
settings = plan.settings

RESULTS = plan.results
FAMILY = RESULTS / "{family}"
LOGS = RESULTS / "logs/{family}"
# A pattern of no names must match none.
FOLDER_FAMILIES = "|".join(filter(plan.is_folder, plan.pins)) or "-"
FILE_FAMILIES = "|".join(name for name in plan.pins if not plan.is_folder(name)) or "-"
CONDA = str(ROOT / "envs/python.yaml")

# `step MODULE.FUNCTION --argument VALUE...` calls a function of the package, in this Python.
os.environ.update(FOLDLINE_PYTHON=sys.executable)
shell.prefix('set -euo pipefail; step() {{ "$FOLDLINE_PYTHON" -m foldline.workflow.step "$@"; }}; ')


wildcard_constraints:
    family="|".join(plan.pins),
    precision="fp32|bf16",
    case=r"[\w-]+",


def as_json(value):
    return json.dumps(value, sort_keys=True, default=str)


def untracked(value):
    """A parameter whose change is no reason to run again, such as where a cache lies.

    Snakemake leaves out of its records whatever may derive from a job's resources.
    """
    return lambda wildcards, resources: str(value())


def declared(*paths):
    """Snakemake takes braces in an input's path for wildcards. A rule's `stamp` covers those too."""
    return [path for path in paths if "{" not in str(path)]


def own_stamp(files, wildcards):
    return stamp(files[wildcards.family]) if wildcards.family in files else ""


def code_of(*modules):
    return lambda w: [code(module.format(**w), w.get("family", "")) for module in modules]


def checkpoint_files(wildcards):
    return plan.checkpoint(wildcards.family)


def sizes_file(wildcards, input):
    return input.get("config", "")


def gpu_target(wildcards):
    return as_json(plan.target)


def runtime_digest(wildcards):
    return plan.runtime_digest


RUNTIME = untracked(lambda: plan.runtime)
CACHE = untracked(lambda: plan.cache)
RUNTIME_CACHE = untracked(lambda: plan.cache / "runtime")
