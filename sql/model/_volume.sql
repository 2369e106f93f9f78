-- The product of a grid's or a block's sides, given as JSON; NULL if that is no such list.
CREATE OR REPLACE MACRO _volume(sides) AS try_cast(list_product(try_cast(sides AS DOUBLE[])) AS BIGINT);
