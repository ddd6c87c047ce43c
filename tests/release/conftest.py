import functools

import pytest
from support.clients import install_python_client

pytest.register_assert_rewrite("versions", "tour")

from versions import COMMITS, TODAY, released  # noqa: E402


@pytest.fixture(scope="session", params=COMMITS, ids=lambda commit: commit[:7])
def release(request):
    return released(request.param)


@pytest.fixture(params=["release-first", "today-first"])
def both(request, release):
    """The two versions, in each order."""
    return (release, TODAY) if request.param == "release-first" else (TODAY, release)


@pytest.fixture(scope="session")
def python_site(tmp_path_factory):
    """python_site(version) is the folder into which pip has installed that version's Python client."""
    return functools.cache(lambda version: install_python_client(version.source, tmp_path_factory.mktemp("python")))
