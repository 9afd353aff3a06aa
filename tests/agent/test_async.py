JOB = """
    import asyncio
    from flowdap import udfs

    async def fetch(key):
        await asyncio.sleep(0)  # @fetch
        return key * 2  # @fetched

    async def work(n):
        await asyncio.sleep(0)  # @first
        value = await fetch(n + 10)  # @second
        return value  # @third

    async def main():
        call = udfs.gated(work, udfs.declare(work))
        print(await asyncio.gather(*map(call, range(3))))

    asyncio.run(main())
"""


def test_row_follows_each_call_across_await(debugger, launch):
    job = launch(JOB)
    debugger.break_at(job, "fetched", condition="row != 0")

    assert [stop["row, key"] for stop in debugger.start().each_stop()] == ["(1, 11)", "(2, 12)"]


def test_steps_stay_with_one_call(debugger, launch):
    job = launch(JOB)
    debugger.break_at(job, "first", condition="n == 1")
    stop = debugger.start().stop()

    for command, marker in [
        ("stepIn", "second"),
        ("stepIn", "fetch"),
        ("next", "fetched"),
        ("stepOut", "second"),
        ("next", "third"),
    ]:
        stop = stop.step(command)
        assert (stop.line, stop["row"]) == (job.line(marker), "1")

    stop.resume().finish()
    assert debugger.output() == "[20, 22, 24]\n"
