-- The name to give `kernel_class`. XLA calls a fused collective `fusion.12`, like any other fusion.
CREATE OR REPLACE MACRO _class_name(name, hlo) AS
if(hlo LIKE '%all-%' OR hlo LIKE '%collective%' OR hlo LIKE 'reduce-scatter%', hlo, name);
