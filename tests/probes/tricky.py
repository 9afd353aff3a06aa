"""Statements whose lines the interpreter reports in surprising ways."""

import asyncio
import contextlib
import functools

# fmt: off


@functools.cache
def decorated(
    n,
    scale=2,
):
    """A docstring is not a line."""
    return (
        n
        * scale
    )


def branches(n):
    if n == 0:
        return "zero"
    elif n == 1: return "one"  # noqa: E701, RET505
    match n:
        case 2 | 3:
            return "few"
        case int(many) if many > 4:
            return "many"
        case _:
            pass
    return None


def loops():
    n = 0
    while n < 3: n += 1  # noqa: E701
    for _ in range(2): pass  # noqa: E701
    while True:
        n -= 1
        if n == 2:
            continue
        if not n:
            break
    for n in range(2):  # noqa: B007
        pass
    else:
        n = [
            cell * 2
            for cell in range(3)
            if cell
        ]
    return n, sum(x for x in n), {k: (lambda k=k: k)() for k in n}


def failures():
    seen = []
    for error in (KeyError, ValueError, None):
        try:
            with (
                contextlib.suppress(KeyError),
                contextlib.nullcontext(),
            ):
                if error:
                    raise error
        except TypeError:
            seen.append("never")
        except ValueError as caught:
            seen.append(repr(caught))
            continue
        else:
            seen.append("fine")
        finally:
            seen.append("finally")
    with contextlib.suppress(KeyError): raise KeyError  # noqa: E701
    try:
        raise ExceptionGroup("both", [KeyError(), ValueError()])
    except* KeyError:
        seen.append("key")
    except* ValueError:
        seen.append("value")
    return seen


def generator():
    received = yield 1
    try:
        yield from (
            received,
            3,
        )
    finally:
        received = None


async def ticks():
    for n in range(2):
        yield await asyncio.sleep(0, n)


async def coroutine():
    async with contextlib.aclosing(ticks()) as stream:
        async for tick in stream:
            await asyncio.sleep(0, tick)
    return tick, [n async for n in ticks()]


class Shape:
    sides = tuple(
        n for n in range(2)
    )

    def describe(self):
        return (
            "a b"
            .upper()
            .split(
                sep=" ",
            )
        ), super().__init__()


def run():
    started = generator()
    sent = next(started), started.send(2)
    started.close()
    return (
        decorated(2), [branches(n) for n in range(6)], loops(), failures(), sent,
        list(generator()), asyncio.run(coroutine()), Shape().describe(),
    )
