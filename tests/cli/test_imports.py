import subprocess
import sys

from tests.storage.fixtures import FOLDER, TABLE

PROGRAM = """
import sys
from interplay.cli import main
table, *models = sys.argv[1:]
for model in models:
    for command in (["predict", model, table, "--reasons", "1"], ["show", model]):
        try:
            main(command)
        except SystemExit as stop:
            assert stop.code == 0
assert "sklearn" not in sys.modules
"""


def test_predict_and_show_do_not_import_scikit_learn():
    names = "default-trio", "a2de-fitted", "tan", "spectral-regressor"
    models = [path for name in names for path in FOLDER.glob(f"format-*/{name}.interplay")]
    done = subprocess.run([sys.executable, "-c", PROGRAM, TABLE, *models], capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    assert done.stdout.count(b"reason_1") == len(models) >= 2 * len(names)
