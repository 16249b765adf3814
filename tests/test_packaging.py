"""The built package, outside the checkout. Its dependencies come from this environment."""

import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_the_wheel_is_whole_and_compiles_only_on_its_first_run(tmp_path):
    def python(*arguments):
        environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
        command = [sys.executable, *map(str, arguments)]
        return subprocess.run(
            command, cwd=tmp_path, env=environment, check=True, capture_output=True, text=True
        )

    def files(package):
        return {
            path.relative_to(package)
            for path in package.rglob("*.*")
            if "__pycache__" not in path.parts
        }

    python("-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, ROOT)
    python("-m", "pip", "install", "--no-deps", "--target", "site", *tmp_path.glob("*.whl"))
    assert files(tmp_path / "site" / "interplay") == files(ROOT / "src" / "interplay")
    assert str(tmp_path) in python("-c", "import interplay; print(interplay.__file__)").stdout

    first, second = (python(tmp_path / "site" / "bin" / "interplay", "demo") for _ in range(2))
    assert "compiling" in first.stderr
    assert second.stderr == ""
    assert "top left = o AND top centre = o AND top right = o" in first.stdout
    assert second.stdout == first.stdout
