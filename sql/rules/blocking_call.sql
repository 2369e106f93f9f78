-- `blocking_call(name)` says what a call of the runtime can wait for: the `device`, a `stream`, an
-- `event` or some other `sync`; its own `copy`; an `async_copy` of pageable memory; the work before
-- a `free`; room in the queue for a `launch` or a `stream_wait`; or whatever it `polls`. It is NULL
-- for a call that never waits. Replace it to teach the views and the path about your runtime.
CREATE OR REPLACE MACRO blocking_call(name) AS
CASE
    WHEN contains(lower(name), 'launch') THEN 'launch'
    -- The spellings of CUDA's runtime and driver, HIP, MTIA, Ascend, and Intel's Level Zero.
    WHEN contains(lower(name), 'synchronize') THEN CASE
        WHEN regexp_matches(name, '(?:Device|Ctx|Thread)Synchronize|SynchronizeDevice') THEN 'device'
        WHEN regexp_matches(name, '(?:Stream|Command\w+)Synchronize|[sS]ynchronizeStream') THEN 'stream'
        WHEN regexp_matches(name, '(?:Event|EventHost|FenceHost)Synchronize|[sS]ynchronizeEvent') THEN 'event'
        ELSE 'sync'
    END
    -- Intel's Unified Runtime, and OpenCL.
    WHEN name IN ('urEventWait', 'piEventsWait', 'clWaitForEvents') THEN 'event'
    WHEN name IN ('urQueueFinish', 'piQueueFinish', 'clFinish') THEN 'stream'
    WHEN regexp_matches(name, 'EnqueueEventsWait|AppendWaitOnEvents') THEN 'stream_wait'
    WHEN regexp_matches(name, 'EnqueueUSMMemcpy|AppendMemoryCopy') THEN 'async_copy'
    WHEN contains(lower(name), 'memcpy') THEN if(contains(name, 'Async'), 'async_copy', 'copy')
    WHEN contains(name, 'StreamWaitEvent') THEN 'stream_wait'
    WHEN regexp_matches(lower(name), 'wait|query') THEN 'polls'
    WHEN regexp_matches(name, '^(?:cuda|hip|cuMem)Free') AND NOT contains(name, 'Async') THEN 'free'
END;
