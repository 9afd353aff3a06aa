SCALER = """
    class Scaler:
        def __init__(self, factor):
            self.factor = factor

        def __call__(self, n):
            n = n * self.factor
            return n  # @return
"""


def test_the_row_and_state_scopes(debugger, engine, job):
    script = job(SCALER, udf="Scaler(10)")
    debugger.break_at(script, "return", condition="row == 2")
    stop = debugger.run(script).stop()

    assert debugger.threads()[stop.thread].startswith("Scaler")
    assert list(stop.scopes()) == ["Locals", "Row", "State", "Globals"]
    assert (stop["n"], stop["row"]) == ("20", "2")
    assert stop.values("Row")["row"] == "2"
    assert set(stop.values("Row")) == {"row", "position", *engine.location}
    operator = debugger.variables(stop.scopes()["State"])["self"]
    assert debugger.variables(operator["variablesReference"])["factor"]["value"] == "10"
    stop.resume().finish()


def test_setting_a_variable_changes_the_result(debugger, job):
    script = job(SCALER, udf="Scaler(10)")
    debugger.break_at(script, "return", condition="row >= 2")

    for stop in debugger.run(script).each_stop():
        if stop["row"] == "2":
            scope = stop.scopes()["Locals"]
            debugger.request("setVariable", variablesReference=scope, name="n", value="n + 5")
        else:
            stop.evaluate("n = 99")

    assert debugger.finish() == "[0, 10, 25, 99]"
