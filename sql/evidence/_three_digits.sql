-- A number to three digits, or to its whole part if that has more.
CREATE OR REPLACE MACRO _three_digits(x) AS
format(if(x < 9.995, '{:.2f}', if(x < 99.95, '{:.1f}', '{:.0f}')), x::DOUBLE);
