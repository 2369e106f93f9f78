-- A count with its noun, for evidence.
CREATE OR REPLACE MACRO _counted(n, one, many) AS format('{:,} {}', n::BIGINT, if(n = 1, one, many));
