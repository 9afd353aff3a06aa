import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import count

from flowdap import udfs


def test_a_udf_has_one_name_though_another_thread_declares_it_meanwhile():
    def declare(name):
        return udfs.declare(declare, name=name).name

    def interrupt(frame, event, _):
        if frame.f_code is udfs.declare.__code__ and event == "line" and next(lines) == line:
            names.append(other.submit(declare, f"raced{line}").result())
        return interrupt

    with ThreadPoolExecutor(1) as other:
        for line in count():
            names, lines, tracer = [], count(), sys.gettrace()
            sys.settrace(interrupt)
            try:
                names.append(declare(f"raced{line}"))
            finally:
                sys.settrace(tracer)
            if len(names) == 1:  # it has been interrupted before each of its lines
                break
            assert names == [f"raced{line}"] * 2
    assert line > 5
