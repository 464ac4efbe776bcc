import lexcore

drive = lexcore.simulate(plan="wings")  # Or lexcore.read(...): a CARMEN log, a ROS bag, a table
words = lexcore.learn(drive, trials=5)
print(words)
print(lexcore.routes(words, drive))
