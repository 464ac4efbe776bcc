"""A stand-in. Before version 2, XRPLib had only a class `Motor` here."""


class SinglePWMMotor:
    pass
