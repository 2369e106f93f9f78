-- Whether a runtime call replays a CUDA or HIP graph.
CREATE OR REPLACE MACRO _is_graph_launch(name) AS regexp_matches(name, '^(cuda|cu|hip)GraphLaunch');
