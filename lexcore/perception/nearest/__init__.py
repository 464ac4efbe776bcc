"""The nearest prototype to each row."""

from lexcore.perception.nearest.search import nearest as nearest
