"""Tests the diagnosis against reruns: each job runs with one cause put in, and again without it.

`real` records PyTorch jobs on the CPU, and `simulated` writes synthetic traces for the causes that
need a GPU. Both leave a `trial.Trial` in a folder for each job and seed. `scoring` holds what
tracewh says of a trial against its truth, and `rows` makes the table.
"""
