"""From a robot's own samples to a sentence, and from a sentence to its motion.

Nothing here may import the simulator, so nothing here can know where a robot truly is.
"""
