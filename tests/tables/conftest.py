import pytest

from interplay import read_table


@pytest.fixture
def read(tmp_path):
    """Write text or bytes to a file, and read it as a dict of lists."""

    def read(content, name="table.csv", **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, **options).to_pydict()

    return read
