import pytest

from closeknit import InputError
from closeknit.adapters.read import round_from


@pytest.fixture
def read_texts():
    """Read files given as `name=content`."""

    def read(**files):
        return round_from(
            (name, text.encode() if isinstance(text, str) else text) for name, text in files.items()
        )

    return read


@pytest.fixture
def refusal(read_texts):
    """The message with which these files are refused."""

    def refuse(**files):
        with pytest.raises(InputError) as caught:
            read_texts(**files)
        return str(caught.value)

    return refuse
