-- Whether a runtime call must leave a kernel on a device, which a host function's launch does not.
CREATE OR REPLACE MACRO _launches_kernels(name) AS
blocking_call(name) = 'launch' AND NOT regexp_matches(name, 'Host|Callback|Config|Attr|Param');
