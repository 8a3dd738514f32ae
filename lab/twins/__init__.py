"""`make twins`: every workload shape, with steadypod and without, through every disruption.

`shapes` and `disruptions` are the two tables. `stage` deploys the twins, `observer` and `client` measure
them, `judge` compares them, and `matrix` runs it all.
"""
