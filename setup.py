"""Lists the packages. Setuptools cannot discover folders that install under another name."""

from pathlib import Path

from setuptools import setup

FOLDERS = ["cli", "eval", "models", "prompts", "server", "tools"]

setup(
    package_dir={f"heartfuse.{folder}": folder for folder in FOLDERS},
    packages=[
        ".".join(["heartfuse", *marker.parent.parts])
        for folder in FOLDERS
        for marker in Path(folder).rglob("__init__.py")
    ],
)
