-- `is_user_frame(name)` says whether a Python frame is your code, rather than PyTorch's, a helper
-- library's or Python's own. Replace it to pass over more libraries, such as `transformers`.
CREATE OR REPLACE MACRO is_user_frame(name) AS
contains(name, '.py(') AND NOT regexp_matches(
    name,
    '^(?:.*(?:site|dist)-packages/)?(?:torch|triton|numpy|tqdm|einops|wrapt|opt_einsum)/'
    || '|^(?:.*/lib/python[0-9.]+/)?(?:(?:logging|json|multiprocessing|concurrent|asyncio'
    || '|collections|importlib)/|(?:abc|contextlib|copy|copyreg|dataclasses|enum|functools|inspect'
    || '|queue|runpy|threading|typing|typing_extensions|warnings|weakref)\.py)'
    || '|/torchinductor_'
);
