"""The rules' entry point: `python -m foldline.workflow.step MODULE.FUNCTION --argument VALUE...`.

A function's annotations are its command line. Lists take several values, mappings and models take
JSON, and an empty value is None. A step fails by raising.
"""

import argparse
import importlib
import json
import sys
import typing
from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import BaseModel, TypeAdapter

from foldline.workflow import StepError


def _convert(annotation: Any, value: str | list[str]) -> Any:
    kind = typing.get_origin(annotation) or annotation
    if isinstance(kind, type) and issubclass(kind, Mapping | BaseModel):
        return TypeAdapter(annotation).validate_python(json.loads(str(value)))
    return TypeAdapter(annotation).validate_python(None if value == "" else value)


def main(argv: Sequence[str]) -> int:
    module, _, name = argv[0].rpartition(".")
    function = getattr(importlib.import_module(f"foldline.{module}"), name)
    annotations = typing.get_type_hints(function)
    del annotations["return"]
    parser = argparse.ArgumentParser(prog=argv[0], description=function.__doc__)
    for argument, annotation in annotations.items():
        several = typing.get_origin(annotation) is list
        parser.add_argument(f"--{argument}", required=True, nargs="*" if several else None)
    given = vars(parser.parse_args(argv[1:]))
    try:
        function(**{key: _convert(annotations[key], value) for key, value in given.items()})
    except StepError as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
