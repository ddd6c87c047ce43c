import pytest
from support.driver import Driver


@pytest.fixture(scope="module", params=["portable", "avx2"])
def kernels(request):
    """The name of each set of kernels, which is also that of a back end that uses it."""
    with Driver("tests/crypto/base/base_driver") as base:
        if not base("backend", request.param):
            pytest.skip(f"this processor or build has no {request.param}")
    return request.param
