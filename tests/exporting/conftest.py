import pytest

from tests.exporting.engines import RUNNERS, postgres_programs, postgres_runner


@pytest.fixture(scope="session")
def postgres():
    if not (programs := postgres_programs()):
        pytest.skip("PostgreSQL is not installed")
    with postgres_runner(programs) as run:
        yield run


@pytest.fixture(params=[*RUNNERS, "postgres"])
def run(request):
    return RUNNERS.get(request.param) or request.getfixturevalue("postgres")


@pytest.fixture(params=["duckdb", "sqlite", "postgres"])
def run_sql(request):
    return RUNNERS.get(request.param) or request.getfixturevalue("postgres")
