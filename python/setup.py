"""Compiles the schema into the package. A descriptor, unlike generated code, suits every protobuf release."""

import shutil
import subprocess

from setuptools import setup
from setuptools.command.build_py import build_py


class BuildWithSchema(build_py):
    def run(self) -> None:
        if not shutil.which("protoc"):
            raise SystemExit("Building isokex needs protoc; on Debian, install protobuf-compiler.")
        super().run()
        output = f"--descriptor_set_out={self.build_lib}/isokex/isokex.desc"
        subprocess.run(["protoc", "--proto_path=isokex", output, "isokex.proto"], check=True)


setup(cmdclass={"build_py": BuildWithSchema})
