-- An aggregate: the commonest `place`, unless more rows have none.
CREATE OR REPLACE MACRO _usual_place(place) AS nullif(mode(coalesce(place, '') ORDER BY place), '');
