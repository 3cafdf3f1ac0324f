"""The `foldline` command. Exit status: 0, 1 if an input or a job failed, 2 for wrong usage."""

import argparse
import json
import sys
from collections.abc import Sequence
from pathlib import Path

import yaml

from foldline import __version__, families
from foldline.inputs import check_report, read_manifest
from foldline.workflow import StepError


def _check(args: argparse.Namespace) -> bool:
    manifest = read_manifest(args.manifest, args.msas or ())
    if args.json:
        print(json.dumps(check_report(manifest), indent=2))
    else:
        for job in manifest.jobs:
            chains = (
                f"{chain.id} ({len(chain.sequence)} residues, {chain.msa or 'no alignment'})"
                for chain in job.chains
            )
            print(f"{job.name}: {', '.join(chains)}")
        for error in manifest.errors:
            print(f"error: {error}", file=sys.stderr)
    return not manifest.errors


def _fold(args: argparse.Namespace) -> bool:
    from foldline.workflow import launch

    config = {}
    if args.configfile:
        try:
            config = dict(yaml.safe_load(args.configfile.read_bytes()) or {})
        except (OSError, yaml.YAMLError, TypeError, ValueError) as error:
            raise StepError(f"{args.configfile} is not a YAML file of settings: {error}") from None
    keys = ("manifest", "msas", "weights", "seed", "samples", "steps", "recycles", "format")
    config |= {key: getattr(args, key) for key in keys if getattr(args, key) is not None}
    return launch.fold(config | {"models": args.model}, args.out)


def _evidence(args: argparse.Namespace) -> bool:
    from foldline.report import tables

    try:
        tables.write_evidence(args.tables, args.csv)
    except (OSError, ValueError) as error:
        raise StepError(str(error)) from None
    return True


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="foldline", description="Batch structure prediction.")
    parser.add_argument("--version", action="version", version=f"foldline {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    inputs = argparse.ArgumentParser(add_help=False)
    inputs.add_argument("manifest", type=Path, help="FASTA: a record a job, ':' between chains")
    inputs.add_argument(
        "--msa", dest="msas", metavar="PATH", type=Path, action="append", help="A3M file or folder"
    )

    check = commands.add_parser("check", parents=[inputs], help="list a manifest's jobs and errors")
    check.add_argument("--model", choices=families.names())
    check.add_argument("--json", action="store_true")
    check.set_defaults(run=_check)

    fold = commands.add_parser("fold", parents=[inputs], help="fold a manifest's jobs")
    fold.add_argument("--model", required=True, help=f"among: {', '.join(families.names())}")
    fold.add_argument("--out", type=Path, required=True, metavar="DIR")
    fold.add_argument(
        "--weights",
        choices=["released", "synthetic", "demo"],
        help="released by default; the others predict nothing",
    )
    for option in ("seed", "samples", "steps", "recycles"):
        fold.add_argument(f"--{option}", type=int, metavar="N")
    fold.add_argument("--format", choices=["cif", "pdb"])
    fold.add_argument("--configfile", type=Path, metavar="YAML", help="other workflow settings")
    fold.set_defaults(run=_fold)

    evidence = commands.add_parser("evidence", help="join tables as CSV, and their stacks as JSON")
    evidence.add_argument("tables", metavar="table", type=Path, nargs="+")
    evidence.add_argument("csv", type=Path)
    evidence.set_defaults(run=_evidence)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    args = _parser().parse_args(argv)
    try:
        return 0 if args.run(args) else 1
    except StepError as error:
        print(f"foldline: {error}", file=sys.stderr)
        return 2
