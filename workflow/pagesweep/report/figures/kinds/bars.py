"""A grid that has one value on an axis, as bars with intervals."""

from collections.abc import Iterator
from dataclasses import dataclass

from matplotlib.axes import Axes

from pagesweep.core.metrics import describe
from pagesweep.report.figures import colours, facets, ticks, views, wording
from pagesweep.report.figures.chart import Chart
from pagesweep.report.figures.estimate import Span, amount_of, ratio_of
from pagesweep.report.figures.page import INK, MUTED, Page, text_width
from pagesweep.report.figures.rows import HEIGHT, Frame, Row, draw_frame, make_rows
from pagesweep.report.readings import Measure, Reading
from pagesweep.report.results import Results

_PLOT = 2.5


@dataclass(frozen=True)
class Bar:
    amount: Span | None
    amount_text: str
    ratio: Span | None
    bound: float | None  # of the ratio, after a timeout
    timed_out: bool
    ratio_text: str
    verdict: str
    plans: tuple[int, ...]


@dataclass(frozen=True)
class Bars:
    heading: str
    unit: str
    margin: float
    rows: tuple[Row[Bar], ...]

    def draw(self, page: Page) -> None:
        bars = [row.content for row in self.rows]
        amounts = _PLOT + max(text_width(bar.amount_text) for bar in bars) + 0.5
        ratios = _PLOT + max(text_width(bar.ratio_text) for bar in bars) + 0.25
        plans = 0.9 if any(bar.plans for bar in bars) else 0.0
        frame = draw_frame(page, self.rows, 0.22, amounts + ratios + plans)
        left, middle, right = frame.left, frame.left + amounts, frame.left + amounts + ratios
        page.text(left, 0.08, self.heading)
        page.text(middle, 0.08, "% of baseline")
        page.text(right + plans / 2, 0.08, "Plan" if plans else "", align="center")
        self._draw_amounts(frame.axes(page, left, _PLOT), frame)
        self._draw_ratios(frame.axes(page, middle, _PLOT), frame)
        for bar, y in zip(bars, frame.middles, strict=True):
            page.text(left + _PLOT + 0.12, y, bar.amount_text, colour=INK if bar.amount else MUTED)
            page.text(middle + _PLOT + 0.12, y, bar.ratio_text, colour=INK if bar.ratio else MUTED)
            if bar.plans:
                box = (right, y - HEIGHT / 2 + 0.01, plans, HEIGHT - 0.02)
                page.boxes([(box, colours.plan_colour(bar.plans[0]))])
                page.text(right + plans / 2, y, views.plan_numbers(bar.plans), align="center")

    def _draw_amounts(self, axes: Axes, frame: Frame) -> None:
        known = [
            (y, row.content.amount)
            for row, y in zip(self.rows, frame.middles, strict=True)
            if row.content.amount
        ]
        if not known:
            axes.set_axis_off()
            return
        heights = [y for y, _ in known]
        lows, highs = [amount.low for _, amount in known], [amount.high for _, amount in known]
        scale = 100 if self.unit == "%" else 1
        marks = ticks.from_zero(scale * max(highs), self.unit, 3, scale * min(lows))
        marks = tuple((value / scale, label) for value, label in marks)
        ticks.apply(axes.xaxis, marks)
        axes.set_xlim(marks[0][0], marks[-1][0])
        frame.rule(axes, [value for value, _ in marks])
        values = [amount.value for _, amount in known]
        axes.barh(heights, values, height=0.65 * HEIGHT, color="#b0acd4", zorder=2)
        _whiskers(axes, heights, lows, highs, [INK] * len(known))

    def _draw_ratios(self, axes: Axes, frame: Frame) -> None:
        placed = [(y, row.content) for row, y in zip(self.rows, frame.middles, strict=True)]
        known = [(y, bar.ratio, bar.verdict) for y, bar in placed if bar.ratio]
        lows, highs = [r.low for _, r, _ in known], [r.high for _, r, _ in known]
        values = [ratio.value for _, ratio, _ in known]
        reach, marks = ticks.around_baseline(values + [b.bound for _, b in placed], lows + highs)
        axes.set_xscale("log")
        ticks.apply(axes.xaxis, marks)
        axes.set_xlim(1 / reach, reach)
        for top, bottom in frame.groups:
            axes.fill_betweenx(
                [top, bottom], 1 - self.margin, 1 + self.margin, color="#e0e0e0", lw=0
            )
        frame.rule(axes, [value for value, _ in marks])
        frame.rule(axes, [1.0], MUTED)
        heights = [y for y, _, _ in known]
        inks = [colours.verdict_colour(verdict) for _, _, verdict in known]
        _whiskers(axes, heights, lows, highs, inks)
        fills = [
            "white" if verdict in ("inconclusive", "") else ink
            for (_, _, verdict), ink in zip(known, inks, strict=True)
        ]
        axes.scatter(values, heights, s=30, facecolors=fills, edgecolors=inks, zorder=4)
        for y, bar in placed:
            if bar.bound:
                axes.plot(
                    bar.bound,
                    y,
                    ">" if bar.timed_out else "<",
                    color=colours.verdict_colour(bar.verdict),
                )


def _whiskers(
    axes: Axes, heights: list[float], lows: list[float], highs: list[float], inks: list[str]
) -> None:
    """Lines with caps, so that one that runs off the axis is seen to."""
    spans = [span for span in zip(heights, lows, highs, inks, strict=True) if span[1] < span[2]]
    if spans:
        y, low, high, ink = zip(*spans, strict=True)
        axes.hlines(y, low, high, colors=ink, linewidth=1.2, zorder=3)
        axes.scatter(low + high, y + y, s=25, c=ink + ink, marker="|", linewidths=1.2, zorder=3)


def charts(results: Results) -> Iterator[Chart]:
    for measure in facets.measures(results):
        if facets.has_two_axes(results.points[measure]):
            continue
        for family in facets.group(results.points[measure], ["scale"]):
            if facets.worth_drawing(family, measure.metric):
                for points in facets.split_rows(results, family):
                    yield bar_chart(results, measure, points)


def bar_chart(results: Results, measure: Measure, points: list[Reading]) -> Chart:
    usual = wording.usual_rounds(points)
    with_plans = views.has_plans(results, points, measure)

    def bar(point: Reading) -> Bar:
        amount = (
            point.status if point.value is None else wording.amount(point.value, measure.metric)
        )
        remark, interval = wording.remark(point, usual), wording.interval(point)
        ratio = "100%" if point.is_baseline and point.ratio else wording.ratio(point)
        return Bar(
            amount=amount_of(point),
            amount_text=f"{amount} ({remark})" if remark else amount,
            ratio=ratio_of(point),
            bound=point.bound,
            timed_out=bool(point.timeouts),
            ratio_text=f"{ratio}  ({interval})" if interval else ratio,
            verdict=point.verdict,
            plans=results.plans.get(point.cell, ()) if with_plans else (),
        )

    metric = describe(measure.metric)
    unit = "%" if metric.is_share else "" if metric.is_rate else metric.unit
    body = Bars(views.amount_title(measure), unit, results.context.margin, make_rows(points, bar))
    hints = (
        "A bar's whisker spans its lowest and highest round." if usual > 1 else "",
        "Blue is better, orange worse and solid grey within the margin, which is the band.",
        "A hollow dot shows none of these.",
        wording.explain_holes(points),
    )
    return views.grid_chart(results, measure, points, body, *hints)
