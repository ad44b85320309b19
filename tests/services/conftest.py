import pytest

from tests.support import node


@pytest.fixture(scope="package")
def cluster():
    with node.cluster() as plane:
        yield plane
