"""DataFrames in which lexcore's columns stand beside a user's."""

from collections.abc import Mapping
from typing import Any


def beside(ours: Mapping[str, Any], theirs: Mapping[str, Any]) -> Any:
    """Return a DataFrame with lexcore's columns, `ours`, and then the user's, `theirs`.

    A user's column that has the name of one of ours gets the ending _channel.

    Both arguments map a column's name to its values, which are all of one length.
    """
    import pandas as pd

    renamed = {f"{name}_channel" if name in ours else name: each for name, each in theirs.items()}
    return pd.DataFrame({**ours, **renamed})
