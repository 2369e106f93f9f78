-- How many pairs of a query and a key have the key at most `reach` places after the query, which
-- may be negative. As in flash attention, the last query stands at the last key.
CREATE OR REPLACE MACRO _pairs_within(queries, keys, reach) AS
list_dot_product(
    [
        greatest(side, 0) * (greatest(side, 0) + 1) / 2
        FOR side IN [keys + reach, keys + reach - queries, reach, reach - queries]
    ],
    [1, -1, -1, 1]
);
