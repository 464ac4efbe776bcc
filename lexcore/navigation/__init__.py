"""From a robot's own observations to a sentence, and from a sentence to its motion.

Both robots keep a `local_map`. Its pose comes from `scan_odometry` or from the `wall_compass`, each
of which finds the wheels' `calibration`, and its `grid` gives the `views` that words are about.

The leader is the `speaker`. It cuts its drive into `legs`, which keep to `lanes`, and names the end
of each with `phrases`, which make `sentences`. It chooses them by `rehearsal`, on the views of its
`imagination`. The `follower` decides where the legs end by its `search`, and gets to what is off
its `trail` as a `pilot`, by `pathfinding` and `steering`. Each robot's `lexicon` comes from a
`lesson`.

Nothing here may import the simulator, so nothing here can know where a robot truly is.
"""
