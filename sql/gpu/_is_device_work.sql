-- Whether events of a kind keep a device busy.
CREATE OR REPLACE MACRO _is_device_work(kind) AS kind IN ('kernel', 'memcpy', 'memset');
