import pytest

from lexcore import ReadSettings, read


@pytest.fixture
def table(tmp_path):
    """Reads text or bytes as a file."""

    def write(content, **settings):
        path = tmp_path / "things.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read(path, ReadSettings(**settings))

    return write


def columns(recording):
    return {name: channel.values.tolist() for name, channel in recording.channels.items()}
