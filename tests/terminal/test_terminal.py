"""`flowdap run` on a terminal."""

import signal
import sys

import psutil
import pytest

UP = "\x1b[A"


@pytest.fixture
def endless_job(script):
    return script("""
        import time
        from concurrent.futures import ProcessPoolExecutor

        def spin(number):
            while number == 3:
                time.sleep(0.01)

        if __name__ == "__main__":
            with ProcessPoolExecutor(1) as pool:
                list(pool.map(spin, range(4)))
    """)


def test_completion_history_blocks_and_ctrl_c(terminal, pool_job):
    user = terminal("-b", "score if row['id'] == 4", "job.py")
    user.await_prompt()
    user.send("1111 * reco\t")
    user.see("rd")
    user.send("['id']\r")
    user.see("4444")
    user.enter(UP + " * 2")
    user.see("8888")
    user.await_prompt()
    user.send("q")
    user.sendintr()
    user.enter("for _ in range(2):\rrecord['id'] += 100\r")
    user.enter("c")
    user.see("365")
    assert user.finish() == 0


def test_progress_keeps_to_the_bottom_row_and_ctrl_c_pauses(terminal, endless_job):
    user = terminal("job.py")
    user.see("\x1b[1;23r")
    user.see("rows done: spin 3")
    user.sendintr()
    user.see("\x1b[r")
    user.see("stopped: pause")
    user.enter("number * 1111")
    user.see("3333")
    user.enter("q")
    assert user.finish() == 143


def test_ctrl_c_cancels_an_evaluation_and_a_step(terminal, endless_job):
    user = terminal("-b", "spin if number == 3", "job.py")
    user.enter("while True: time.sleep(0.01)\r")
    user.see("still running")
    user.sendintr()
    user.see("cancelled")
    user.enter("r")
    user.see("still running")
    user.sendintr()
    user.see("stopped: pause")
    user.await_prompt()
    user.sendeof()
    assert user.finish() == 143


def test_a_job_that_cannot_pause_can_be_ended(terminal):
    user = terminal("--", "sh", "-c", "echo started; sleep 600")
    user.see("started")
    user.sendintr()
    user.see("Ctrl-C again ends it")
    user.sendintr()
    assert user.finish() == 130


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
@pytest.mark.parametrize("at_prompt", [False, True])
def test_a_signal_ends_the_job_and_restores_the_terminal(terminal, endless_job, number, at_prompt):
    user = terminal("job.py")
    user.see("rows done")
    if at_prompt:
        user.sendintr()
        user.await_prompt()
    job = psutil.Process(user.pid).children(recursive=True)
    user.kill(number)
    user.see("\x1b[?2004l" if at_prompt else "\x1b[r")
    assert user.finish() == 128 + number
    assert user.getecho()
    assert not any(process.is_running() for process in job)


def test_the_prompt_closes_when_its_worker_dies(terminal, pool_job):
    user = terminal("-b", "score if row['id'] == 4", "job.py")
    user.enter("import os; f'pid {os.getpid()}.'")
    user.expect(r"pid (\d+)\.")
    worker = psutil.Process(int(user.match[1]))
    user.await_prompt()
    worker.kill()
    user.see("went away")
    user.see("about to end the job")
    user.enter("c")
    assert user.finish() == 1


def test_piped_input_is_the_jobs_while_the_prompt_has_the_keyboard(terminal, script):
    script("""
        breakpoint()
        print(input().upper())
    """)
    user = terminal("job.py", shell='echo piped | "$@"')
    user.enter("c")
    user.see("PIPED")
    assert user.finish() == 0


def test_the_job_reads_the_terminal(terminal):
    user = terminal("--", sys.executable, "-c", "print(input('name? ').upper())")
    user.see("name? ")
    user.sendline("ada")
    user.see("ADA")
    assert user.finish() == 0


def test_closing_the_terminal_ends_the_job(terminal, pool_job):
    user = terminal("-b", "score", "job.py")
    user.await_prompt()
    flowdap = psutil.Process(user.pid)
    job = flowdap.children(recursive=True)
    user.ptyproc.fileobj.close()
    user.wait()
    assert not any(process.is_running() for process in job)


def test_a_dumb_terminal_gets_no_escapes(terminal, pool_job):
    user = terminal("-b", "score if row['id'] == 4", "job.py", shell='TERM=dumb exec "$@"')
    user.see("(flowdap) ")
    assert "\x1b" not in user.before
    user.sendline("c")
    user.see("65")
    assert user.finish() == 0


def test_messages_appear_above_an_open_prompt(terminal, script, tmp_path):
    script("""
        import os, time
        from concurrent.futures import ThreadPoolExecutor

        def work(number):
            while number and not os.path.exists("go"):
                time.sleep(0.01)
            return number

        with ThreadPoolExecutor(2) as pool:
            list(pool.map(work, range(2)))
    """)
    user = terminal("--pause", "worker", "-b", "7 if 1 / (1 - number)", "job.py")
    user.await_prompt()
    user.send("1111 *")
    user.see("*")
    (tmp_path / "go").touch()
    user.see("ZeroDivisionError")
    user.enter(" 2")
    user.see("2222")
