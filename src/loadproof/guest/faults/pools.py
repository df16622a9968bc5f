"""How to take from each kind of pool, known by its shape, since its library is not ours to import.

A semaphore is a pool of permits, and an asyncio lock is a pool of one.
"""

from __future__ import annotations

import sys
from collections.abc import Callable
from functools import partial
from math import inf
from typing import Any, NamedTuple

from ..calls import Callee, callee_of
from ..names import Found, UnusableError, kind_of

TRY_SECONDS = 0.05
_NO_LIMIT = 2**31
_HOLDERS = ("sync_engine", "connection_pool", "pool")  # Where engines and clients keep their pool.


class Pool(NamedTuple):
    door: Callee  # The method through which the service asks for one.
    take: Callable[[], Any]  # It may wait. If there is none, it raises or gives False.
    give: Callable[[Any], Any]
    is_async: bool
    size: float | None = None
    is_empty: Callable[[], bool] | None = None
    is_in_memory: bool = False  # Nothing in it is shared with a forked child.


def pool_of(name: str, value: Any, wanted: str) -> Pool:
    for _ in _HOLDERS:
        for adapt in (_sqlalchemy, _psycopg, _redis, _queue, _acquired):
            if not isinstance(value, type) and (pool := adapt(name, value)):
                return pool
        if not (inner := [getattr(value, each) for each in _HOLDERS if hasattr(value, each)]):
            break
        value = inner[0]
    raise UnusableError(f"{name} is {kind_of(value)}, which is not a {wanted} that loadproof can hold")


def _has(value: Any, *names: str) -> bool:
    return all(hasattr(value, name) for name in names)


def _door(name: str, value: Any, method: str) -> Callee:
    return callee_of(f"{name}.{method}", Found(value, method, getattr(value, method)))


def _sqlalchemy(name: str, pool: Any) -> Pool | None:
    if not _has(pool, "connect", "checkedout", "_max_overflow"):
        return None
    size = inf if pool._max_overflow < 0 else pool.size() + pool._max_overflow
    door = _door(name, pool, "connect")
    plain = Pool(door, pool.connect, lambda taken: taken.close(), False, size, lambda: pool.checkedout() >= size)
    if not getattr(pool, "_is_asyncio", False):
        return plain
    spawn = sys.modules["sqlalchemy.util"].greenlet_spawn
    return plain._replace(take=partial(spawn, plain.take), give=partial(spawn, plain.give), is_async=True)


def _psycopg(name: str, pool: Any) -> Pool | None:
    if not _has(pool, "getconn", "putconn"):
        return None
    door = _door(name, pool, "getconn")
    plain = Pool(door, pool.getconn, pool.putconn, door.is_async)
    if _has(pool, "maxconn", "_used"):
        return plain._replace(size=pool.maxconn, is_empty=lambda: len(pool._used) >= pool.maxconn)
    if _has(pool, "max_size", "_pool", "_nconns"):
        size = pool.max_size or inf
        return plain._replace(size=size, is_empty=lambda: not pool._pool and pool._nconns >= size)
    return plain


def _redis(name: str, pool: Any) -> Pool | None:
    if not _has(pool, "get_connection", "release", "max_connections"):
        return None

    def is_empty() -> bool:
        return bool(pool.pool.empty() if _has(pool, "pool") else len(pool._in_use_connections) >= size)

    door = _door(name, pool, "get_connection")
    size = pool.max_connections if pool.max_connections < _NO_LIMIT else inf
    needs_command = door.function.__code__.co_argcount - len(door.function.__defaults__ or ()) > 1  # Before 5.3.
    take = partial(pool.get_connection, *["PING"] * needs_command)
    return Pool(door, take, pool.release, door.is_async, size, is_empty)


def _queue(name: str, queue: Any) -> Pool | None:
    if not _has(queue, "get", "put_nowait", "empty", "task_done"):
        return None

    def give(item: Any) -> None:
        queue.put_nowait(item[0])
        queue.task_done()  # Or `join` would wait for an item that was only put back.

    async def take_async() -> Any:
        return [await queue.get()]

    door = _door(name, queue, "get")
    take = take_async if door.is_async else lambda: [queue.get(timeout=TRY_SECONDS)]  # In a list: an item may be False.
    return Pool(door, take, give, door.is_async, None, queue.empty, is_in_memory=True)


def _acquired(name: str, pool: Any) -> Pool | None:
    if not _has(pool, "acquire", "release"):
        return None
    if _has(pool, "_semlock"):
        raise UnusableError(f"{name} is shared between processes, and would stay taken if its holder were killed")
    try:
        door = _door(name, pool, "_acquire" if _acquires_later(pool) else "acquire")
        way_back = _door(name, pool, "release")
    except UnusableError:
        return None  # It is compiled, as gevent's locks are, so its callers cannot be seen.
    if door.is_generator or way_back.is_async > door.is_async:
        return None  # Its `acquire` gives something to enter or await, not what it lends.

    def give(taken: Any) -> Any:
        return pool.release() if taken is True or taken is None else pool.release(taken)

    plain = Pool(door, pool.acquire, give, door.is_async)
    if _has(pool, "get_max_size", "_queue"):
        return plain._replace(size=pool.get_max_size(), is_empty=lambda: bool(pool._queue.empty()))
    if door.is_async and _has(pool, "locked"):
        size = None if _has(pool, "_value") or _has(pool, "value") else 1
        return plain._replace(size=size, is_empty=pool.locked, is_in_memory=True)
    if _has(pool, "_value", "_cond"):
        take = partial(pool.acquire, timeout=TRY_SECONDS)
        return plain._replace(take=take, is_empty=lambda: pool._value == 0, is_in_memory=True)
    return plain


def _acquires_later(pool: Any) -> bool:
    """In asyncpg and its like, `acquire` only makes something to await, and `_acquire` does the work."""
    return _has(pool, "_acquire") and _door("", pool, "_acquire").is_async
