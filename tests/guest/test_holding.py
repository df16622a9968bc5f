import subprocess
import sys

import pytest

from tests.guest.hosting import hold
from tests.running import need, wait_for

THINGS = """
    import asyncio, multiprocessing, queue, threading
    from concurrent.futures import ThreadPoolExecutor

    threads = ThreadPoolExecutor(4)
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    def on_loop(coroutine): return asyncio.run_coroutine_threadsafe(coroutine, loop)
    async def made(kind, *arguments): return kind(*arguments)

    def enter(lock):
        with lock:
            return "in"
    def call(lock):
        lock.acquire()
        lock.release()
        return "in"
    async def enter_async(lock):
        async with lock:
            return "in"
    def borrow(pool):
        pool.put(pool.get())
        return "in"
    async def borrow_async(pool):
        pool.put_nowait(await pool.get())
        return "in"
    def filled(pool):
        for item in (None, False, 2): pool.put_nowait(item)
        return pool

    class Lender:
        def __init__(self):
            self._free = filled(queue.Queue())
        def acquire(self): return [self._free.get()]
        def release(self, item): self._free.put(item[0])
    class AsyncLender:
        def __init__(self):
            self._free = filled(asyncio.Queue())
        def acquire(self): return self._acquire()
        async def _acquire(self): return [await self._free.get()]
        async def release(self, item): self._free.put_nowait(item[0])
    def lend(pool):
        pool.release(pool.acquire())
        return "in"
    async def lend_async(pool):
        await pool.release(await pool.acquire())
        return "in"
"""
NAME = "__main__:thing"


@pytest.fixture
def things(host):
    return host.install("holding").start(THINGS)


@pytest.mark.parametrize(
    ("thing", "use", "size"),
    [
        ("threading.Lock()", "threads.submit(enter, thing)", 1),
        ("threading.Lock()", "threads.submit(enter, earlier)", 1),
        ("threading.RLock()", "threads.submit(call, earlier)", 1),
        ("threading.Condition()", "threads.submit(enter, thing)", 1),
        ("threading.Condition()", "threads.submit(call, thing)", 1),
        ("threading.BoundedSemaphore(3)", "threads.submit(enter, thing)", 3),
        ("filled(queue.LifoQueue(3))", "threads.submit(borrow, thing)", 3),
        ("Lender()", "threads.submit(lend, thing)", 3),
        ("on_loop(made(asyncio.Lock)).result()", "on_loop(enter_async(thing))", 1),
        ("on_loop(made(asyncio.Condition)).result()", "on_loop(enter_async(thing))", 1),
        ("on_loop(made(asyncio.BoundedSemaphore, 3)).result()", "on_loop(enter_async(thing))", 3),
        ("filled(on_loop(made(asyncio.Queue)).result())", "on_loop(borrow_async(thing))", 3),
        ("on_loop(made(AsyncLender)).result()", "on_loop(lend_async(thing))", 3),
    ],
)
def test_a_caller_waits_until_the_fault_ends_and_everything_goes_back(things, thing, use, size):
    things(f"thing = earlier = {thing}")
    for name in ("fault", "again"):
        things.order(hold(NAME), name)
        if "threading.Lock" in thing or "RLock" in thing or "threading.Condition" in thing:
            things.await_count(f"held {NAME}", name=name)
        things(f"caller = {use}")
        things.await_count(f"waited {NAME}", name=name)
        assert things("caller.done()") is False
        seen = things.lift(name)
        assert [seen.count(f"{what} {NAME}") for what in ("held", "waited", "refused")] == [size, 1, 0]
        assert things("caller.result(20), thing is earlier") == ["in", True]


@pytest.mark.parametrize("thing", ["threading.Lock()", "threading.Semaphore(2)"])
def test_a_try_that_does_not_wait_is_seen_as_refused(things, thing):
    things(f"thing = {thing}")
    things.order(hold(NAME))
    wait_for(lambda: things("thing.acquire(blocking=False) and (thing.release() or True)") is False)
    assert things.lift().count(f"refused {NAME}") == 1
    assert things("thing.acquire(blocking=False)") is True


def test_a_thread_that_waits_for_something_else_is_not_counted(things):
    things("""
        thing, other = threading.Lock(), threading.Lock()
        other.acquire()
        def beside(): return thing, other.acquire()
        callers = [threads.submit(enter, other), threads.submit(beside)]
    """)
    things.order(hold(NAME))
    things.await_count(f"held {NAME}")
    assert things.lift().count(f"waited {NAME}") == 0


@pytest.mark.parametrize(
    ("thing", "use"),
    [
        ("filled(queue.Queue())", "threads.submit(borrow, thing)"),
        ("filled(on_loop(made(asyncio.Queue)).result())", "on_loop(borrow_async(thing))"),
    ],
)
def test_a_count_leaves_the_rest_and_can_go_up_and_down(things, thing, use):
    things(f"thing = {thing}")
    things.order(hold(NAME, count=1))
    assert things(f"{use}.result(20)") == "in"
    for count, left in ((1, 2), (2, 1), (9, 0), (1, 2)):
        things.order(hold(NAME, count=count))
        wait_for(lambda: things("thing.qsize()") == left)  # noqa: B023
    assert things.lift().count(f"waited {NAME}") == 0
    assert things("thing.qsize()") == 3


@pytest.mark.parametrize(
    ("thing", "problem"),
    [
        ("None", "is None, which is not a pool"),
        ("type('Compiled', (), {'acquire': len, 'release': len})()", "is of type Compiled, which is not a pool"),
        ("threading.Semaphore", "is of type type, which is not a pool"),
        ("multiprocessing.get_context('fork').Lock()", "is shared between processes"),
    ],
)
def test_what_cannot_be_held_says_why(things, thing, problem):
    things(f"thing = {thing}")
    things.order(hold(NAME))
    assert problem in things.lift().problem(NAME)


def test_a_sqlalchemy_engine_is_followed_to_its_new_pool(host):
    source = """
        import sqlalchemy as sa
        thing = sa.create_engine("sqlite:///db", pool_size=2, max_overflow=1, pool_timeout=0.01)
        def query():
            with thing.connect() as connection:
                return connection.scalar(sa.text("select 1"))
    """
    host.install("holding").start(source, python=sys.executable).order(hold(NAME))
    for _ in ("the first pool", "the next"):
        wait_for(lambda: str(host("query()")).startswith("TimeoutError: QueuePool limit"))
        host.await_count(f"held {NAME}", 3)
        host("pool = thing.pool; thing.dispose()")
    seen = host.lift()
    assert [seen.count(f"{what} {NAME}") for what in ("held", "refused")] == [3, 2]
    assert host("query(), pool.checkedin(), thing.pool.checkedout()") == [1, 2, 0]


@pytest.fixture(scope="module")
def redis_url(tmp_path_factory):
    path = tmp_path_factory.mktemp("redis") / "s"
    words = [need("redis-server"), "--port", "0", "--unixsocket", "s", "--save", ""]
    with subprocess.Popen(words, cwd=path.parent, stdout=subprocess.DEVNULL) as process:
        wait_for(path.exists)
        yield f"unix://{path}"
        process.kill()


@pytest.mark.parametrize("library", ["redis", "redis.asyncio"])
@pytest.mark.parametrize("pool", ["ConnectionPool.from_url(url", "BlockingConnectionPool.from_url(url, timeout=0.05"])
def test_the_pools_of_redis(host, redis_url, library, pool):
    host.install("holding").start(f"{THINGS}\n    import redis.asyncio\n    url = {redis_url!r}", python=sys.executable)
    host(f"thing = {library}.Redis(connection_pool={library}.{pool}, max_connections=3))")
    ping = "thing.ping()" if library == "redis" else "on_loop(thing.ping()).result(20)"
    for name in ("fault", "again"):
        host.order(hold(NAME), name)
        wait_for(lambda: "Error" in str(host(ping)))
        host.await_count(f"held {NAME}", 3, name)
        assert host.lift(name).count(f"refused {NAME}") == 1
        assert host(ping) is True
