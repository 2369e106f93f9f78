-- Where in the user's code something is, with its preposition; NULL if the trace does not say.
CREATE OR REPLACE MACRO _place(module, source_line) AS
coalesce(
    ' at ' || regexp_extract(source_line, '(?:[^/]+/)?[^/]*$')[:70],
    ' in ' || regexp_extract(module, '(?:[^/]+/)?[^/]*$')[:70]
);
