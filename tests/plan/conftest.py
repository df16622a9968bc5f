import pytest

from loadproof import PlanError
from loadproof.plan.parsing import read_document
from loadproof.runner.reading import Changes, check


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def read(content, **changes):
        path = tmp_path.joinpath("p.yaml").relative_to(tmp_path)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return check(*read_document(path), Changes(**changes))

    return read


@pytest.fixture
def problems(read):
    def problems(content, **changes):
        with pytest.raises(PlanError) as raised:
            read(content, **changes)
        return [str(problem) for problem in raised.value.problems]

    return problems
