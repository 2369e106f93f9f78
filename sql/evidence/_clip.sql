-- A name cut to a length that leaves room for the rest of a sentence.
CREATE OR REPLACE MACRO _clip(name) AS if(length(name) > 50, name[:47] || '...', name);
