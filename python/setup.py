"""Compiles the schema into the package as a descriptor, which unlike generated code suits every protobuf release."""

import shutil
import subprocess

from setuptools import setup
from setuptools.command.build_py import build_py


class BuildWithSchema(build_py):
    def run(self) -> None:
        if not shutil.which("protoc"):
            raise SystemExit("Building isokex needs protoc; on Debian, install protobuf-compiler.")
        # Write it beside the sources, where an editable install looks. Other installs copy it as package data.
        output = "--descriptor_set_out=isokex/isokex.desc"
        subprocess.run(["protoc", "--proto_path=isokex", output, "isokex.proto"], check=True)
        super().run()


# The licence is stated here because no form of it in pyproject.toml suits both old and new releases of setuptools.
setup(license="MIT", cmdclass={"build_py": BuildWithSchema})
