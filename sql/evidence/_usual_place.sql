-- An aggregate: the commonest `place`, unless more rows have none.
CREATE OR REPLACE MACRO _usual_place(place) AS nullif(_commonest(coalesce(place, '')), '');
