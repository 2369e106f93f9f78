-- The same from a copy's args, where MTIA gives it as in DEVICE_TO_HOST.
CREATE OR REPLACE MACRO _stated_direction(args) AS
regexp_replace(args ->> 'direction', '^(.)[A-Z]*_TO_(.)[A-Z]*$', '\1to\2');
