-- `op_tree_of(run, rank)` gives the rows of `op_tree` for one rank, and reads no other.
CREATE OR REPLACE MACRO op_tree_of(of_run, of_rank) AS TABLE
FROM _op_tree(of_run::VARCHAR, of_rank);
