from tests.support.dap import PATIENCE_SECONDS


def attach(debugger, **keys):
    debugger.request("initialize", adapterID="flowdap", clientName="An Editor")
    debugger.request("attach", **keys)
    debugger.event("initialized")
    return debugger


def ending(process):
    return *process.communicate(timeout=PATIENCE_SECONDS), process.returncode
