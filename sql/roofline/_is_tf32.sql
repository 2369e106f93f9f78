-- An op's inputs say `float` either way; only its kernel's name tells of TF32.
CREATE OR REPLACE MACRO _is_tf32(name) AS regexp_matches(name, '(?i)[tx]f32|tensorop_s1688');
