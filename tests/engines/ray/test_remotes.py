"""`@ray.remote` functions and actors."""

import pytest

pytestmark = pytest.mark.xdist_group("ray-data")


def test_a_function_fails_on_each_attempt_and_is_fixed(debugger, job):
    script = job("""
        @ray.remote(retry_exceptions=True)
        def divide(top, bottom):
            return top // bottom  # @divide

        print(ray.get([divide.remote(6, bottom=n) for n in range(3)]))
    """)
    stop = debugger.run(script).stop()
    assert (stop.names, stop.line, stop["row.bottom"]) == (["divide"], script.line("divide"), "0")
    first = stop.values("Row")
    second = stop.resume().stop().values("Row")
    assert (first["attempt"], second["attempt"], first["task"]) == ("0", "1", second["task"])

    script.edit("top // bottom", "top // bottom if bottom else -1")
    debugger.command("%retry")
    assert debugger.finish() == "[-1, 6, 3]"


def test_a_generator_and_a_function_that_is_an_argument(debugger, job):
    script = job("""
        def square(n):
            return n * n  # @square

        @ray.remote
        def stream(function, count):
            for n in range(count):
                yield function(n)

        print([ray.get(each) for each in stream.remote(square, 3)])
    """)
    debugger.break_at(script, "square", condition="n == 2")
    stop = debugger.run(script).stop()
    assert (stop.names, stop["row.count"]) == (["square", "stream"], "3")
    assert stop.resume().finish() == "[0, 1, 4]"


def test_an_actor_s_constructor_and_methods(debugger, job):
    script = job("""
        @ray.remote
        class Counter:
            def __init__(self, start):
                self.total = int(start)  # @start

            def add(self, amount):
                self.total += self.checked(amount)
                return self.total

            def checked(self, amount):
                return amount  # @checked

            @staticmethod
            def unit(name):
                return name.upper()  # @unit

            def leave(self):
                ray.actor.exit_actor()

        counter = Counter.remote("ten")
        print(ray.get([counter.add.remote(1), counter.add.remote(2), counter.unit.remote("kg")]))
        ray.wait([counter.leave.remote()])
    """)
    debugger.break_at(script, ("checked", {"condition": "row == 2"}), "unit")
    stop = debugger.run(script).stop()
    assert (stop.reason, stop.line) == ("exception", script.line("start"))
    assert debugger.threads()[stop.thread].startswith("Counter.__init__")
    stop["row = '10'"]
    debugger.command("%retry")

    stop = debugger.stop()
    assert (stop.names, stop["self.total"]) == (["checked", "add"], "11")
    assert "State" in stop.scopes()
    stop = stop.resume().stop()
    assert (stop.line, stop["row"]) == (script.line("unit"), "'kg'")
    assert stop.resume().finish() == "[11, 13, 'KG']"
    assert "Died" not in debugger.output("console")


def test_an_async_actor(debugger, job):
    script = job("""
        import asyncio

        @ray.remote
        class Service:
            async def invert(self, n):
                await asyncio.sleep(0)
                return 6 // n  # @invert

            async def upto(self, count):
                for n in range(count):
                    yield n  # @upto

        service = Service.remote()
        print(ray.get([service.invert.remote(n) for n in range(3)]))
        print([ray.get(each) for each in service.upto.remote(2)])
    """)
    debugger.break_at(script, "upto", condition="n == 1")
    stop = debugger.run(script).stop()
    assert (stop.reason, stop.line, stop["row"]) == ("exception", script.line("invert"), "0")
    debugger.command("%return -1")
    stop = debugger.stop()
    assert (stop.line, stop["row"]) == (script.line("upto"), "2")
    assert stop.resume().finish() == "[-1, 6, 3]\n[0, 1]"


def test_an_actor_that_is_killed_in_a_row_is_no_death_but_one_that_exits_is(debugger, job):
    script = job("""
        import os

        @ray.remote(max_concurrency=2)
        class Sleeper:
            def linger(self):
                gates.open("in_a_row")
                gates.wait("never")

        @ray.remote(max_retries=0)
        def vanish():
            os._exit(3)

        sleeper = Sleeper.remote()
        lingering = sleeper.linger.remote()
        gates.wait("in_a_row")
        ray.kill(sleeper)
        ray.wait([lingering])
        ray.wait([vanish.remote()])
    """)
    debugger.run(script).finish()
    debugger.wait_for_output("in vanish", "console")
    assert debugger.output("console").count("Died") == 1
