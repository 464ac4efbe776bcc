"""A stand-in with XRPLib's interface."""


class Board:
    switched_on = True

    @classmethod
    def get_default_board(cls):
        return cls()

    def are_motors_powered(self):
        return self.switched_on
