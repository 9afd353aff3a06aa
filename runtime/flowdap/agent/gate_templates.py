"""The source of each form of the row gate. This is the hot path.

A line that ends in `# if` is kept only where those flags of the gate's shape hold. `calls.Call`
reads the gate's variables by their names here. A gate yields by way of a tuple so as not to keep
the item alive while the next is made.
"""

import re

_CALL = """
value = {await_}callee({arguments})                     # if calls_plainly
began = clock()                                         # if is_clocked
try: value = callee({arguments})                        # if is_clocked
finally:                                                # if is_clocked
    seat.returned = clock()                             # if is_clocked
    seat.seconds += (took := seat.returned - began)     # if is_clocked
    if took > seat.slow: keeper.clock_off(seat, took)   # if is_clocked
"""


def _with_call(template: str) -> str:
    """Puts `_CALL` in place of `<call>`, at that depth."""
    return re.sub(r"(\n +)<call>", lambda line: _CALL.rstrip().replace("\n", line[1]), template)


ROW = _with_call("""
def build(route, seats, keeper):
    noted, seat, contract = keeper.noted, seats.mine, route.udf.contract

    {async_}def gate({arguments}):
        seat = seats.mine                                           # if roams
        seat.calls[{BEGUN}] = seat.begun = seat.begun + 1
        watch = Stopwatch(seat, keeper.note_slow)                   # if laps
        tap = Tap(seat, route.udf, {watch})                         # if draws
        args = tap.fit(args)                                        # if draws
        seat.add({ROWS_IN}, route.udf.count_rows, {arguments})      # if takes_batches
        while True:
            claim = None                                            # if shares
            try:
                try:
                    preparation = route.preparation if {is_quick} and {is_free} else None
                except Exception:
                    preparation = None
                if preparation is not None:
                    {save_quickly}
                    callee = preparation.plain
                else:
                    if seat.token is not route.token:
                        keeper.attend(route, seat)
                    preparation = route.preparation
                    claim = None if {is_scalar} else Claim()        # if shares
                    saved = None if {is_scalar} else preparation.save({arguments})
                    if claim: claim.stake(saved, {values})          # if shares
                    choose = preparation.choose
                    callee = route.function if choose is None else choose({arguments})
                watch.start()                                       # if laps
                <call>
                watch.end_row()                                     # if laps and not iterates
                if noted or {is_suspect}:                           # if not iterates
                    value = keeper.conclude(value)                  # if not iterates
                items = callee({arguments})                         # if iterates
                {async_}for value in items:                         # if iterates
                    watch.stop()                                    # if laps and iterates
                    if noted or {is_suspect}:                       # if iterates
                        value = keeper.conclude(value, items)       # if iterates
                    has_yielded = True                              # if iterates
                    {count_output}                                  # if iterates
                    yield (value, value := None)[0]                 # if iterates
                    watch.start()                                   # if laps and iterates
                watch.end_row()                                     # if laps and iterates
                if noted: keeper.conclude(EXHAUSTED)                # if iterates
                {count_output}                                      # if gives_batches
                seat.calls[{ENDED}] {count_end}
                return value                                        # if not iterates
                return                                              # if iterates
            except BaseException as error:
                items = None                                        # if iterates
                watch.stop()                                        # if laps
                outcome = keeper.recover(error)
                if outcome is None:
                    hide_current_frame(error)
                    raise
            finally:                                                # if shares
                if claim: claim.close()                             # if shares
            if type(outcome) is not Retry:
                return outcome.value                                # if not iterates
                for value in outcome.value: yield value             # if iterates
                return                                              # if iterates
            saved = preparation = None
            {take_arguments}

    return gate
""")

# It gives up at the first row that the shortcut does not take, and returns that row's arguments.
# Notes on a call take the seat's token away, so one test after each row serves for both.
# Nothing is called between the test of the token and SWEEPING, or the seat could be taken for idle.
SWEEP = """
def build(route, seats, keeper):
    noted, own_seat = keeper.noted, seats.mine

    def gate({optional_arguments}, *, columns, emit, single):
        rows = {rows}
        seat, calls, preparation = own_seat, own_seat.calls, route.preparation
        if not {is_free}: keeper.readmit(route, seat)
        seat.lap = soonest_slow = clock()                           # if is_clocked
        if not {is_free}:
            for {row} in rows: return ({arguments},)
            return None
        callee = preparation.plain
        seat.held_before, seat.returned = seat.held.total, seat.lap # if is_clocked
        calls[{BEGUN}] = {SWEEPING}
        try:
            try:
                last = seat.begun + length_hint(columns[0])                     # if skims
                seat.batch = columns[0], last                                   # if skims
                calls[{BEGUN}] = {SWEEPING} + last                              # if skims
                for {row} in rows:                                              # if skims
                for position, {row} in enumerate(rows, seat.begun + 1):         # if not skims
                    try:
                        if not ({is_quick}): return ({arguments},)
                    except Exception:
                        return ({arguments},)
                    {save_quickly}
                    try:
                        value = callee({arguments})
                        if (now := clock()) > soonest_slow:                     # if is_clocked
                            if now - seat.lap > seat.slow:                      # if is_clocked
                                now = keeper.clock_sweep(seat, now - seat.lap)  # if is_clocked
                            soonest_slow = now + seat.slow                      # if is_clocked
                        seat.lap = now                                          # if is_clocked
                        if not {is_free}:
                            outcome = Result(keeper.conclude(value) if noted else value)
                            seat.end(has_output=True)
                            break
                    except BaseException as error:
                        if (outcome := keeper.recover(error)) is None: raise
                        break
                    emit(value)
                    calls[{ENDED}] = position                       # if not skims
                else:
                    seat.batch, calls[{ENDED}] = None, last         # if skims
                    return None
            finally:
                seat.seconds += (now := clock()) - seat.returned    # if is_clocked
                seat.returned = now                                 # if is_clocked
                if seat.slow < 0: keeper.clock_off(seat, 0)         # if is_clocked
                seat.end_sweep()
            value = single(*outcome.args) if type(outcome) is Retry else outcome.value
            if value is not NO_ROW: emit(value)
            return ()
        except BaseException as error:
            hide_current_frame(error)
            raise

    return gate
"""

# A sweep that yields. Other UDFs run between its rows, and may have the same seat. It ends without
# a word if the rows do, or if the UDF raises StopIteration. `scalar` is the type that the rows are
# likely to have, which is quicker to test for than all of SCALARS. While it is suspended it must
# keep neither row nor result alive. The tuple is spared where `gives_scalars`.
STREAM = _with_call("""
def build(route, seats, keeper):
    noted = keeper.noted

    def gate({optional_arguments}, *, rows, scalar, gives_scalars,
             emit, single, hand_back, on_error):
        try:
            seat, preparation = seats.mine, route.preparation
            if not {is_free}:
                for {row} in rows: return hand_back({arguments})
                return
            calls, callee = seat.calls, preparation.plain
            for {row} in rows:
                try:
                    if not (type({row}) is scalar and {is_quick_scalar} or {is_quick}):
                        return hand_back({arguments})
                    if not {is_free}: return hand_back({arguments})
                except Exception:
                    return hand_back({arguments})
                calls[{BEGUN}] = seat.begun = position = seat.begun + 1
                try:
                    <call>
                    if not {is_free}:
                        outcome = Result(keeper.conclude(value) if noted else value)
                        seat.end(has_output=True)
                        break
                except BaseException as error:
                    if (outcome := keeper.recover(error)) is None: raise
                    break
                calls[{ENDED}] = position
                del {row}
                if gives_scalars: value = yield value
                else: yield (value, value := None)[0]
            else:
                return
            seat.end_sweep()  # a retry begins anew
            emit(single(*outcome.args) if type(outcome) is Retry else outcome.value)
        except StopIteration:
            return
        except BaseException as error:
            on_error()
            hide_current_frame(error)
            raise

    return gate
""")
