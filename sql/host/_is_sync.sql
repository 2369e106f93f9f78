-- Whether a call does nothing but wait for the device.
CREATE OR REPLACE MACRO _is_sync(name) AS
coalesce(blocking_call(name) IN ('device', 'stream', 'event', 'sync'), false);
