"""Lets one test drive either client."""

import asyncio
import concurrent.futures
import contextlib
import inspect
import socket
import threading

import pytest

from support.programs import PATIENCE


class OnLoop:
    """Gives an AsyncClient or an AsyncWatch the face of its blocking twin, by running its calls on `loop`."""

    def __init__(self, target, loop):
        self._target, self._loop = target, loop

    def __getattr__(self, name):
        def method(*arguments, **keywords):
            return asyncio.run_coroutine_threadsafe(self._call(name, arguments, keywords), self._loop).result(PATIENCE)

        return method

    async def _call(self, name, arguments, keywords):
        with contextlib.ExitStack() as cleanup:
            if arguments and isinstance(arguments[0], socket.socket):
                stream = await asyncio.open_connection(sock=arguments[0].dup())
                cleanup.callback(stream[1].close)
                arguments = stream, *arguments[1:]
            result = getattr(self._target, name)(*arguments, **keywords)
            if inspect.isawaitable(result):
                return await result
            return OnLoop(result, self._loop) if hasattr(result, "__anext__") else result

    def __iter__(self):
        return self

    def __next__(self):
        try:
            return self.__anext__()
        except StopAsyncIteration:
            raise StopIteration from None


@pytest.fixture
def loop():
    """An event loop that runs on another thread."""
    with contextlib.closing(asyncio.new_event_loop()) as made:
        thread = threading.Thread(target=made.run_forever)
        thread.start()
        yield made
        made.call_soon_threadsafe(made.stop)
        thread.join()


@pytest.fixture
def threads():
    pool = concurrent.futures.ThreadPoolExecutor(max_workers=32)
    yield pool
    pool.shutdown(wait=False)


@pytest.fixture(params=["Client", "AsyncClient"])
def client_of(request, isokex, loop):
    """client_of(path) makes a client with blocking calls. The test runs once for each kind of client."""
    with contextlib.ExitStack() as cleanup:
        def make(path, **options):
            client = getattr(isokex, request.param)(path, **options)
            client = client if request.param == "Client" else OnLoop(client, loop)
            cleanup.callback(client.close)
            return client

        yield make


@pytest.fixture
def socket_pair():
    near, far = socket.socketpair()
    with near, far:
        yield near, far


@pytest.fixture
def failure_of(isokex):
    """failure_of(function, ...) checks that the call raises isokex.Error, and returns the error."""
    def call(function, *arguments, **keywords):
        with pytest.raises(isokex.Error) as raised:
            function(*arguments, **keywords)
        return raised.value

    return call
