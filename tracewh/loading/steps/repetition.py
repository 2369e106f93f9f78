"""Infer steps from calls that repeat. A model's layers repeat too, and are no steps."""

import numpy as np

from tracewh.formats.arrays import Ints
from tracewh.formats.kinds import is_kind
from tracewh.loading.steps.cycles import MIN_REPEATS, Cycle, longest_cycle
from tracewh.loading.steps.found import Steps
from tracewh.loading.steps.host import BACKWARD, LOADER, Host, Spans, joined

# What a loop does now and then, to log or to time itself.
_READS_BACK = r"^aten::(item|is_nonzero|_local_scalar_dense)$|Synchronize$|^(cuda|hip)Memcpy"
_TRIVIAL = r"^aten::(detach_?|empty|set_|to|lift_fresh|resolve_conj|resolve_neg)$|^detach_?$"
_EMBEDDING = r"[Ee]mbedding|indexSelect"
_WEIGHTS = r"[Ll]inear|[Cc]onv[123o]"
_RESIDUAL = r"^aten::add_?$"
_ATTENTION = r"attention|attn|fmha|transformer_encoder_layer"
_RECURRENT = r"^aten::(lstm|gru|rnn_tanh)$"
_PRODUCT = rf"{_WEIGHTS}|matmul|mm$|einsum|gemm|nvjet|Cijk_|attention|transformer_encoder_layer"
# A transformer's layer has at most this many products, with cross-attention and a gate.
_LAYER_PRODUCTS = 15
# So few calls can repeat by chance, unless they do so this often.
_FEW_CALLS, _MANY_REPEATS = 3, 8
# Steps may differ by this part of their calls.
_MOST_VARIED = 0.05


def by_repetition(host: Host) -> Steps | None:
    calls = _sequence(host)
    bounds = _by_cycle(host, calls)
    if (bounds := _by_backward_passes(host, calls) if bounds is None else bounds) is None:
        return None
    firsts = bounds[:-1]
    start = calls.start[firsts]
    until = np.append(start[1:], calls.end[firsts[-1] : bounds[-1]].max())
    return Steps("inferred", calls.id[firsts], [None] * len(firsts), start, until, until)


def _by_cycle(host: Host, calls: Spans) -> Ints | None:
    """Return the place among the calls at which each step begins, and that after the last."""
    if not (cycle := longest_cycle(calls.name)):
        return None
    one = calls.at(slice(cycle.first, cycle.first + cycle.length))
    is_whole = (cycle.stop - cycle.first) % cycle.length == 0
    bounds = np.arange(cycle.first + _phase(host, one, is_whole), cycle.stop + 1, cycle.length)
    is_loop = len(bounds) >= MIN_REPEATS and _is_a_loop(
        host, calls, cycle, calls.start[bounds[:-1]]
    )
    return bounds if is_loop else None


def _by_backward_passes(host: Host, calls: Spans) -> Ints | None:
    """Do the same for training whose steps differ in a few calls, as with the data they may."""
    passes = np.flatnonzero(host.is_named(calls, BACKWARD))
    lengths = np.diff(passes)
    if len(passes) < MIN_REPEATS or np.ptp(lengths) > _MOST_VARIED * lengths.min():
        return None
    one = calls.at(slice(passes[0] + 1, passes[1] + 1))
    firsts = passes - (one.size - 1 - _phase(host, one, is_whole=False))
    firsts = firsts[firsts >= -_MOST_VARIED * one.size].clip(0)
    return np.append(firsts, min(firsts[-1] + lengths[-1], calls.size))


def _sequence(host: Host) -> Spans:
    """Return the main thread's calls. A batch's loading is one, and so is a backward pass."""
    events, backward = host.events, host.backward
    is_launch = np.isin(events.id, host.work.id[is_kind(host.work.kind, "kernel")])
    is_work = is_kind(events.kind, "op") | is_launch
    threads, counts = np.unique(
        events.thread[is_work & ~backward.covers(events.start)], return_counts=True
    )
    if not len(threads):
        return events.at(slice(0))
    thread = threads[counts.argmax()]
    # With no ops to show a backward pass, its thread's launches take their turn with the others.
    has_ops = is_kind(events.kind, "op").any()
    calls = host.calls_on(thread) if has_ops else events.at(is_launch).outermost()
    calls = calls.at(np.isin(calls.id, events.id[is_work]) & ~backward.covers(calls.start))
    calls = calls.at(~host.is_named(calls, f"{_READS_BACK}|{_TRIVIAL}"))
    # A launch under no op goes by its kernel.
    launches, place = np.unique(host.work.id, return_index=True)
    is_bare = is_kind(calls.kind, "runtime")
    calls.name[is_bare] = host.work.name[place[np.searchsorted(launches, calls.id[is_bare])]]
    loaders = host.named(LOADER)
    calls = joined([calls, loaders.at(loaders.thread == thread), backward]).outermost()

    is_backward = np.isin(calls.id, backward.id)
    calls.name[is_backward] = backward.name[:1]
    firsts = np.flatnonzero(np.append(True, ~(is_backward[1:] & is_backward[:-1])))[: calls.size]
    return calls.at(firsts)._replace(end=np.maximum.reduceat(calls.end, firsts))


def _phase(host: Host, one: Spans, is_whole: bool) -> int:
    """Return how far into one repeat a step begins. `is_whole` if the last is not cut short."""
    if (is_loader := host.is_named(one, LOADER)).sum() == 1:
        return int(is_loader.argmax())
    if is_whole:
        return 0
    if len(passes := np.flatnonzero(host.is_named(one, BACKWARD))) == 1:
        is_forward = np.roll(host.is_named(one, f"{_PRODUCT}|{_EMBEDDING}"), -passes[0] - 1)
        if is_forward[:-1].any():
            return int(passes[0] + 1 + is_forward.argmax()) % one.size
    return int(host.is_named(one, _EMBEDDING).argmax())


def _is_a_loop(host: Host, calls: Spans, cycle: Cycle, start: Ints) -> bool:
    """Return whether the cycle shows itself to be a whole iteration, and not a layer."""
    one = calls.at(slice(cycle.first, cycle.first + cycle.length))

    def count(spans: Spans, pattern: str) -> int:
        return int(host.is_named(spans, pattern).sum())

    if count(one, f"{LOADER}|{BACKWARD}"):
        return True
    # A training step would hold its backward pass.
    if host.backward.size:
        return False
    if (cycle.length < _FEW_CALLS and len(start) < _MANY_REPEATS) or _are_named_apart(host, start):
        return False
    modules = host.frames.at(host.is_named(host.frames, r"^nn\.Module: ")).outermost()
    first, stop = np.searchsorted(start, [modules.start, modules.end])
    if (stop - first > 1).any():
        return False
    products, embeds = count(one, _PRODUCT), count(one, _EMBEDDING)
    if embeds and products > _LAYER_PRODUCTS:
        return True
    # Before and after its layers, a model has parts that no layer has.
    around = calls.at(np.r_[: cycle.first, cycle.stop : calls.size])
    model_ops = f"{_PRODUCT}|{_EMBEDDING}|norm$"
    if count(around.at(~np.isin(around.name, one.name)), model_ops):
        return False
    if embeds:
        # One that goes straight into a product is a feature's tower.
        return bool(count(one, f"{_ATTENTION}|norm$|{_RECURRENT}|argmax|multinomial"))
    weights = one.at(host.is_named(one, _WEIGHTS))
    is_block = weights.size and count(one, _RESIDUAL) and products <= _LAYER_PRODUCTS
    # A network of convolutions ends in a head, and its stages do not.
    is_stage = 0 < weights.size <= _LAYER_PRODUCTS and not count(weights, "[Ll]inear")
    if weights.size == 1 or is_block or is_stage or count(one, _ATTENTION) == 1:
        return False
    reads = np.sort(host.named(_READS_BACK).start)
    has_read = np.diff(np.searchsorted(reads, start)) > 0
    # A result that is read only after some of the repeats may end the true step.
    return bool(has_read.all() or not (has_read.any() or count(around, model_ops)))


def _are_named_apart(host: Host, start: Ints) -> bool:
    """Return whether the program gave each repeat a name of its own, as it would give layers."""
    notes = host.events.at(is_kind(host.events.kind, "annotation"))
    first, stop = np.searchsorted(start, [notes.start, notes.end])
    own = notes.at(stop - first == 1).outermost()
    return 2 * len(np.unique(own.name)) > len(start)
