import time

import pytest

from tests.guest.hosting import Host, delay_in, error_in

RAISED = "KeyError: 'planted'"
SHAPES = """
    import asyncio, contextlib, functools, inspect, sqlite3, time

    def plain(a, /, b=2, *rest, c, d=4, **more):
        return [a, b, rest, c, d, more]

    def wrapping(function):
        @functools.wraps(function)
        def wrapper(*arguments):
            return function(*arguments)
        return wrapper

    def careless(function):
        return lambda *arguments: function(*arguments)

    def routed(function):
        routes[function.__name__] = function
        return function

    routes = {}
    @wrapping
    @routed
    def decorated(): return "decorated"
    @wrapping
    def sibling(): return "sibling"
    @careless
    @routed
    def unwrapped(): return "unwrapped"
    @functools.lru_cache(maxsize=0)
    def cached(): return "cached"
    async def awaited(x): return x
    def generator():
        yield (yield 1)
    async def stream():
        try:
            yield (yield 1)
        except ValueError:
            yield "caught"
    async def drain():
        each = stream()
        return [await each.asend(None), await each.asend(2), await each.athrow(ValueError()), await each.aclose()]
    @contextlib.contextmanager
    def managed():
        yield "managed"

    class Base:
        def method(self): return "base"
        def inherited(self): return "inherited"
    class Store(Base):
        def method(self, __hidden=1): return super().method()
        def __call__(self): return "called"
        @staticmethod
        def static(): return "static"
        @classmethod
        def made(cls): return cls.__name__
        @property
        def size(self): return 3
    store = Store()
    earlier = {"plain": plain, "method": store.method}
"""
CALLS = {
    "plain": ("earlier['plain'](1, c=3, a=5)", [1, 2, [], 3, 4, {"a": 5}]),
    "decorated": ("routes['decorated']()", "decorated"),
    "unwrapped": ("routes['unwrapped']()", "unwrapped"),
    "cached": ("cached()", "cached"),
    "awaited": ("asyncio.run(awaited(7))", 7),
    "generator": ("each = generator(); [next(each), each.send(2)]", [1, 2]),
    "stream": ("asyncio.run(drain())", [1, 2, "caught", None]),
    "managed": ("managed().__enter__()", "managed"),
    "Store.method": ("earlier['method']()", "base"),
    "Store.static": ("store.static()", "static"),
    "Store.made": ("Store.made()", "Store"),
    "Store.size": ("store.size", 3),
    "Store.inherited": ("store.inherited()", "inherited"),
    "store.method": ("store.method()", "base"),
    "store": ("store()", "called"),
}


@pytest.fixture(scope="module")
def shapes(tmp_path_factory):
    with Host(tmp_path_factory.mktemp("shapes")) as host:
        yield host.install("functions").start(SHAPES)


@pytest.mark.parametrize("name", CALLS)
def test_each_shape_of_function_raises_is_delayed_and_is_as_before(shapes, name):
    call, value = CALLS[name]
    shapes.order(error_in(f"__main__:{name}"), f"error {name}")
    assert shapes(call) == RAISED
    assert shapes.lift(f"error {name}").count("struck") == 1
    shapes.order(delay_in(f"__main__:{name}", 0.02), f"delay {name}")
    assert shapes(call) == value
    assert shapes.lift(f"delay {name}").totals["seconds"] >= 0.019
    assert shapes(call) == value


@pytest.mark.parametrize(
    ("name", "call", "value"),
    [
        ("decorated", "sibling()", "sibling"),
        ("Store.inherited", "Base().inherited()", "inherited"),
        ("store.method", "Store().method()", "base"),
    ],
)
def test_what_only_shares_code_with_it_is_spared(shapes, name, call, value):
    shapes.order(error_in(f"__main__:{name}"), f"spared {name}")
    assert shapes(call) == value
    assert shapes.lift(f"spared {name}").count("calls") == 0


def test_it_looks_the_same_during_the_fault_and_has_its_own_code_after(shapes):
    looks = "[str(inspect.signature(plain)), inspect.iscoroutinefunction(awaited)]"
    before = shapes(f"code = plain.__code__; {looks}")
    shapes.order(error_in("__main__:plain"), "one")
    shapes.order(delay_in("__main__:plain", 0.001), "two")
    shapes.order(error_in("__main__:awaited"), "three")
    assert shapes(looks) == before
    shapes.lift("one")
    assert shapes("plain(1, c=3)[0]") == 1
    assert [shapes.lift(name).count("struck") for name in ("two", "three")] == [1, 0]
    assert shapes("plain.__code__ is code")


@pytest.mark.parametrize(
    ("error", "raised"),
    [
        ("sqlite3:OperationalError", "OperationalError: planted"),
        ("sqlite3.OperationalError", "OperationalError: planted"),
        ("json.decoder.JSONDecodeError", "JSONDecodeError: planted"),
    ],
)
def test_ways_to_name_an_error(shapes, error, raised):
    shapes.order(error_in("__main__:cached", error=error), error)
    assert shapes("cached()") == raised
    shapes.lift(error)


@pytest.mark.parametrize(
    ("order", "problem"),
    [
        (error_in("__main__:plian"), "__main__ has nothing named plian. Nearest: plain"),
        (error_in("prompt:Store.methd"), "prompt:Store has nothing named methd. Nearest: method"),
        (error_in("promt:plain"), "the service has not imported a module named promt. Nearest: prompt"),
        (error_in("this:s"), "the service has not imported a module named this"),
        (error_in("time:sleep"), "time:sleep is not written in Python"),
        (error_in("prompt:Store"), "prompt:Store is a class"),
        (error_in("prompt:routes"), "prompt:routes is of type dict, not a function"),
        (error_in("prompt:plain", error="TimoutError"), "no exception is named TimoutError. Nearest: TimeoutError"),
        (error_in("prompt:plain", error="Store"), "Store is not an exception class"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_a_name_that_cannot_be_used_says_why(shapes, order, problem):
    shapes.order(order, problem)
    assert shapes.lift(problem).problem(order["function"]).startswith(problem)


@pytest.mark.parametrize(
    ("order", "nearest"),
    [
        (error_in("decoder:JSONDecoder.decode"), "json.decoder"),
        (error_in("json.decoder:raw_decode"), "JSONDecoder.raw_decode"),
        (error_in("json:loads", error="OperationalError"), "sqlite3.OperationalError, sqlite3.dbapi2.OperationalError"),
    ],
)
def test_a_name_without_its_first_part_is_completed(host, order, nearest):
    host.install("functions").start("import sqlite3").order(order)
    assert host.lift().problem(order["function"]).endswith(f". Nearest: {nearest}")


def test_draws_replay_from_the_seed(shapes):
    def pattern(name, seed):
        shapes.order(error_in("__main__:cached", probability=0.5, seed=seed), name)
        drawn = [shapes("cached()") == RAISED for _ in range(60)]
        assert shapes.lift(name).count("struck") == sum(drawn)
        return drawn

    first = pattern("first", 1)
    assert 15 < sum(first) < 45
    assert pattern("again", 1) == first != pattern("other", 2)


def test_the_guest_is_not_hit_by_a_fault_in_what_it_uses_itself(host):
    host.install("functions").start("import random").order(error_in("json:JSONDecoder.decode"))
    assert host.lift().count("calls") == 0


def test_a_delay_leaves_the_event_loop_free_and_ends_with_the_fault(host):
    host.install("functions").start("""
        import asyncio, threading
        loop = asyncio.new_event_loop()
        threading.Thread(target=loop.run_forever, daemon=True).start()
        async def slow(): return "done"
    """)
    host.order(delay_in("__main__:slow", 600))
    host("delayed = asyncio.run_coroutine_threadsafe(slow(), loop)")
    host.await_count("struck")
    assert host("asyncio.run_coroutine_threadsafe(asyncio.sleep(0.1, 'free'), loop).result(20)") == "free"
    assert host("delayed.done()") is False
    began = time.monotonic()
    host.lift()
    assert host("delayed.result(20)") == "done"
    assert time.monotonic() - began < 20
