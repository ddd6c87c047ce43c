import pytest
from protocol_hosts import Hosts, seeded_model


@pytest.fixture
def drivers(request):
    with Hosts() as running, seeded_model(request.node.name):
        yield running


@pytest.fixture
def host(drivers):
    return drivers.start()
