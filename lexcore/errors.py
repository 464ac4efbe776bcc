"""The one error that users are meant to see."""


class LexcoreError(ValueError):
    """A mistake that the user can mend. The message is one line, and names the cause.

    Examples
    --------
    >>> try:
    ...     lexcore.simulate(meters=10)
    ... except lexcore.LexcoreError as error:
    ...     print(error)
    unknown setting 'meters'; did you mean 'metres'?
    """
