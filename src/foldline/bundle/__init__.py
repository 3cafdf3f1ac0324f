"""The bundle: one file with everything the native runtime needs. See docs/bundle.md."""

from foldline.bundle.layout import BundleError
from foldline.bundle.reader import Bundle
from foldline.bundle.writer import write_bundle

__all__ = ["Bundle", "BundleError", "write_bundle"]
