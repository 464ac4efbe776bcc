from lexcore._ext.engine import Concepts

REACH: float

class Prototypes(Concepts): ...
