"""From a user's manifest to validated jobs."""

from foldline.inputs.job import Chain, Job
from foldline.inputs.manifest import InputError, Manifest, check_report, read_manifest

__all__ = ["Chain", "InputError", "Job", "Manifest", "check_report", "read_manifest"]
