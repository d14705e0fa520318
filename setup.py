"""Ships examples/ inside the package, for `closeknit examples`. All else is in pyproject.toml."""

from pathlib import Path
from shutil import copytree, ignore_patterns, rmtree

from setuptools import setup
from setuptools.command.build_py import build_py


class WithExamples(build_py):
    def run(self):
        super().run()
        if not self.editable_mode:
            target = Path(self.build_lib, "closeknit", "examples")
            rmtree(target, ignore_errors=True)
            copytree("examples", target, ignore=ignore_patterns("__pycache__"))


setup(cmdclass={"build_py": WithExamples})
