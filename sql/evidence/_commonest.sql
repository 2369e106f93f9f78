-- An aggregate: the commonest value but NULL, and of several the least. DuckDB plans an ordered `mode`
-- as a CTE, which no filter on the run passes.
CREATE OR REPLACE MACRO _commonest(value) AS list_aggregate(list_sort(list(value)), 'mode');
