-- The number that a pattern's group captures; NULL if the pattern does not match.
CREATE OR REPLACE MACRO _number_in(text, pattern) AS _integer(regexp_extract(text, pattern, 1));
