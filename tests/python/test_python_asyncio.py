"""What only AsyncClient has to get right: cancellation, watches on the shared connection, and event loops."""

import asyncio
import os

import pytest

from support.clients import linked_pair, new_key_event
from support.daemons import frozen, settings
from support.programs import PATIENCE
from support.waiting import until


async def counter_reaches(daemon, name, value):
    await asyncio.to_thread(until, lambda: daemon.counter(name) == value)


async def cancel(task):
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task


@pytest.mark.parametrize("timeout", [None, PATIENCE])
def test_cancelling_a_handshake_ends_it_at_the_daemon(isokex, hosts, socket_pair, timeout):
    alice, _ = hosts.pair()

    async def main():
        async with isokex.AsyncClient(alice.socket) as client:
            stream = await asyncio.open_connection(sock=socket_pair[0])
            handshake = asyncio.create_task(client.initiate(stream, "bob", timeout=timeout))
            await asyncio.to_thread(socket_pair[1].recv, 1)
            assert alice.counter("handshakes_open") == 1
            await cancel(handshake)
            assert await client.card() == alice.card()
            assert (alice.counter("handshakes_open"), alice.counter("connections")) == (0, 2)
            stream[1].close()

    asyncio.run(main())


@pytest.mark.parametrize("accepted", [True, False])
def test_cancelling_a_watch_ends_it_at_the_daemon(isokex, hosts, accepted):
    alice, _ = linked_pair(hosts)

    async def main():
        async with isokex.AsyncClient(alice.socket) as client:
            events = client.watch("bob")
            waiting = asyncio.ensure_future(events.__anext__())
            if accepted:
                await counter_reaches(alice, "watchers", 1)
            with frozen(alice):
                await asyncio.sleep(0)  # Lets the task send its request.
                await cancel(waiting)
            await client.call("noop")
            await counter_reaches(alice, "watchers", 0)
            assert alice.counter("connections") == 2

    asyncio.run(main())


def test_watches_share_the_connection_and_end_with_the_client(isokex, hosts):
    alice, bob = linked_pair(hosts, config=settings(max_requests=1))
    bob.call("watch", peer="alice")

    async def main():
        async with isokex.AsyncClient(alice.socket) as client:
            watches = [client.watch("bob") for _ in range(5)]
            events = await asyncio.gather(*(watch.__anext__() for watch in watches))
            keys = await asyncio.gather(*(client.new_key("bob") for _ in range(200)))
            assert (len(set(events)), len(set(keys))) == (1, 200)
            assert (alice.counter("busy"), alice.counter("connections")) == (0, 2)
        assert [event for watch in watches async for event in watch] == []

    asyncio.run(main())


def test_watches_count_against_the_limit_of_a_daemon_that_counts_them(isokex, mock, loop):
    def start(coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, loop)

    client = isokex.AsyncClient(mock.path)
    events = client.watch("bob")
    first, watch = start(events.__anext__()), mock.accept("watch")
    mock.answer(watch, done={})
    mock.answer(watch, event=new_key_event(1))
    assert first.result().kind == "new"
    start(client.card())
    start(client.health())
    mock.answer(mock.expect("hello"), hello={"version": 1, "max_in_flight": 2})
    card = mock.expect("card")
    start(events.close())
    unwatch = mock.expect("unwatch")  # And not yet `health`.
    mock.answer(watch, event=new_key_event(2))
    mock.answer(unwatch, done={})
    mock.expect("health")
    start(client.close()).result()
    assert unwatch.unwatch.watch == watch.id != card.id


def test_a_client_moves_on_from_a_closed_loop_but_not_from_an_open_one(isokex, alice, loop):
    client = isokex.AsyncClient(alice.socket)
    assert asyncio.run(client.card()) == asyncio.run(client.card()) == alice.card()
    assert asyncio.run_coroutine_threadsafe(client.card(), loop).result() == alice.card()
    for call in client.card, client.close:
        with pytest.raises(RuntimeError, match="another event loop"):
            asyncio.run(call())
    asyncio.run_coroutine_threadsafe(client.close(), loop).result()
    assert asyncio.run(client.card()) == alice.card()
    asyncio.run(client.close())


def test_a_forked_child_leaves_its_parents_connection_alone(isokex, hosts):
    alice, _ = hosts.pair()
    client = isokex.AsyncClient(alice.socket)

    async def main():
        async with client:
            handle = (await client.call("initiate", peer="bob")).handle
            if (child := os.fork()) == 0:
                try:
                    with pytest.raises(isokex.Error, match="no handshake"):
                        asyncio.run(client.call("cancel", handle=handle))
                    os._exit(0)
                finally:
                    os._exit(1)
            assert os.waitpid(child, 0)[1] == 0
            await client.call("cancel", handle=handle)

    asyncio.run(main())
