-- Whether an op is a backend's span around a collective, such as `gloo:all_reduce`.
CREATE OR REPLACE MACRO _is_host_collective(name) AS regexp_matches(name, '^(?:[nrhx]ccl|gloo|mpi|ucc):');
