"""From a robot's own samples to a sentence, and from a sentence to its motion.

Both robots keep a `local_map`, with a `compass`, and read `views` from it. The leader is the
`speaker`: it cuts its drive into `legs`, and names the end of each with `phrases`, which make
`sentences`. The `follower` is a `pilot` that keeps to `lanes` until a phrase fits. Their words come
from a `lesson`.

Nothing here may import the simulator, so nothing here can know where a robot truly is.
"""
