"""How vlake's times grow from a tenth of the scale to the scale."""

from contextlib import ExitStack

import contest
import engines
import layout
import queries
from contest import Contest, Outcome
from options import GROWTH, VLAKE, Options
from report import Results, Row, progress


def measure(options: Options, results: Results) -> None:
    """Run each query at both scales before the next, so that drift favours neither."""
    scales = [options.scale / GROWTH, options.scale]
    with ExitStack() as stack:
        contests = [_contest(stack, scale, options.timeout) for scale in scales]
        tpch = queries.of_tpch(options.queries)
        parts = {
            "joins": ([queries.joins(scale) for scale in scales], options.runs),
            "tpch": ([tpch, tpch], options.tpch_runs(VLAKE)),
        }
        for part, (texts, runs) in parts.items():
            outcomes: list[list[Outcome]] = [[], []]
            for pair in zip(*texts, strict=True):
                for each, query, own in zip(contests, pair, outcomes, strict=True):
                    progress(f"growth: {query.name} at scale {each.scale:g}")
                    own.append(each.run(query, runs))
            _report(f"growth: {part}", scales, outcomes, results)


def _contest(stack: ExitStack, scale: float, timeout: int) -> Contest:
    sources = layout.load(layout.SPLIT, scale)
    ours = stack.enter_context(engines.vlake(sources, timeout))
    witness = stack.enter_context(engines.postgres(sources, timeout))
    return Contest({VLAKE: ours}, witness, scale, timeout)


def _report(
    title: str, scales: list[float], outcomes: list[list[Outcome]], results: Results
) -> None:
    for scale, own in zip(scales, outcomes, strict=True):
        results.faults += contest.faults(f"{title} at scale {scale:g}", own)
    small, large = (contest.mean(own, VLAKE) for own in outcomes)
    if small and large:
        results.rows.append(
            Row(
                f"{title}, vlake's geometric mean from scale {scales[0]:g} to {scales[1]:g}",
                f"{small} ms to {large} ms, {large.seconds / small.seconds:.1f} times",
            )
        )
