"""The learners that work on fixed categories, by name."""

from lexcore.learners.agent import Learner
from lexcore.learners.infomax import infomax
from lexcore.learners.softmax import imitation, negotiation

LEARNERS: dict[str | None, Learner] = {
    "imitation": imitation,
    "negotiation": negotiation,
    "infomax": infomax,
}
