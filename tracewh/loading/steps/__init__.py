"""Find a rank's steps. `search` has the order in which their sources are tried."""
