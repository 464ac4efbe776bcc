import signal

import pytest


@pytest.fixture(autouse=True)
def _signals_are_heard():
    """Under nohup, or in a script's background, they are ignored, and the bridge leaves them so."""
    numbers = [getattr(signal, name) for name in ("SIGINT", "SIGHUP") if hasattr(signal, name)]
    ignored = [number for number in numbers if signal.getsignal(number) is signal.SIG_IGN]
    for number in ignored:
        signal.signal(number, signal.default_int_handler)
    yield
    for number in ignored:
        signal.signal(number, signal.SIG_IGN)
