-- An aggregate that leaves out rows with no figure, and is NULL if the rest weigh nothing.
CREATE OR REPLACE MACRO _weighted_mean(figure, weight) AS
sum(figure::DOUBLE * weight) / nullif(sum(if(figure IS NULL, 0, weight)), 0);
