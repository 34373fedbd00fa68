"""What a report holds: the verdicts first, and then a short section for each question."""

import inspect
from typing import TYPE_CHECKING

from evalkit import blas, page
from evalkit.analysis.subjects import EXHIBITS, MIDDLE, Question, questions
from evalkit.analysis.terms import has_families, is_study
from evalkit.page.overview import Gate, Judged, Overview
from evalkit.page.report import Block
from evalkit.page.table import swatch
from evalkit.stats.verdict import MIN_FOLDS, MIN_SHARE_POSITIVE

if TYPE_CHECKING:
    from evalkit.analysis import Analysis

Captioned = tuple[str, page.Figure | page.Table]

VERDICTS = {
    "advance": "Every gate passes. It is worth a full backtest.",
    "watch": "The IC is above zero, but another gate fails or could not be assessed.",
    "exposure": "The IC is above zero, but the market or a control explains it.",
    "drop": "The IC's interval is not above zero.",
    "inconclusive": "The sample cannot be tested.",
    "suspect": "The input looks wrong, so the result is not to be believed.",
}
GATES = {
    "interval": "The mean IC, each date's rank correlation of score with outcome, has a 95% "
    "interval above zero.",
    "search": "That holds after allowing for every set that was tried.",
    "placebo": "It beats the same scores dealt to other names.",
    "neutral": "IC is left with the market hedged and any controls held fixed.",
    "return": "So is a return, in a portfolio of all names weighted by rank.",
    "folds": f"The IC is positive in over {MIN_SHARE_POSITIVE:.0%} of {MIN_FOLDS} or more folds.",
    "costs": "The highest scores beat the lowest after trading costs.",
}
ON_THE_FIRST_SCREEN = {"table_verdicts", "table_gates", "table_audit", "plot_cumulative_returns"}
OF_STUDIES = {"table_labels", "table_coverage", "plot_timeline"}
TALLEST, MOST_ROWS = 700, 10  # of a figure in pixels, and of a table, that is shown unfolded


@blas.on_one_thread()
def report_of(analysis: "Analysis") -> page.Report:
    with analysis._vocabulary.in_use():
        sections: dict[str, list[Block]] = {"": [_overview(analysis)]}
    for question in questions(type(analysis)):
        if exhibits := _exhibits(analysis, question):
            heading = analysis._vocabulary.say(question.text)
            sections[heading] = _section(exhibits, unfolded=question.place <= MIDDLE)
    return page.report(analysis.design.title, sections)


def _overview(analysis: "Analysis") -> Overview:
    say, figure = analysis._vocabulary.say, analysis.plot_cumulative_returns()
    notes = analysis.audit().filter(check="columns", undermines=False)["finding"].to_list()
    net = "before costs"
    if costs := analysis.design.costs:
        net = "net of costs" if costs.column else f"net of {page.bps(costs.low_bps)} per leg"
    return Overview(
        facts=analysis._description(),
        judged=_judged(analysis),
        shown=len(analysis._featured),
        plural=say("families"),
        findings=[line for line in _findings(analysis) if line not in notes],
        notes=notes,
        caption=f"Cumulative return, {net}",
        figure=None if isinstance(figure, page.NotRun) else figure,
        definitions={
            "Verdicts": VERDICTS,
            "Gates: ✓ passed, ✗ failed, – not assessed": {say(k): say(v) for k, v in GATES.items()},
        },
    )


def _findings(analysis: "Analysis") -> list[str]:
    """Those that undermine a result come first, and then the sets that got no result."""
    grave = analysis.audit().filter("undermines")["finding"]
    excluded = analysis.exclusions().filter(label=analysis.label().name)["model", "reason"]
    left_out = [f"{model} is left out: {reason}." for model, reason in excluded.rows()]
    return list(dict.fromkeys([*grave, *left_out, *analysis.audit_lines()]))


def _judged(analysis: "Analysis") -> list[Judged]:
    say, judged = analysis._vocabulary.say, {}
    for row in analysis.summary().with_columns(analysis._reasons()).to_dicts():
        family, model = row["family"], row["model"]
        name = page.name(family) if model == family else f"{page.name(family)}: {model}"
        verdict = analysis._judgement(model, analysis.label().name)[1]
        gates = [Gate(say(gate.name), gate.passed, say(gate.finding)) for gate in verdict.gates]
        judged[family] = Judged(name, swatch(family), row["verdict"], row["reason"], gates)
    return [judged[family] for family in analysis._best_first()]


def _exhibits(analysis: "Analysis", question: Question) -> list[Captioned]:
    """The question's figures and then its tables, without those that have nothing to say."""
    evidence, exhibits = analysis.evidence, []
    left_out = ON_THE_FIRST_SCREEN | (set() if is_study(evidence) else OF_STUDIES)
    if not has_families(evidence) and analysis.scores().height <= MOST_ROWS:
        left_out.add("table_top_sets")  # it would repeat `table_leaders`
    if len(analysis._leaders()) == 1:
        left_out.add("table_confidence_set")
    for name in sorted(question.members, key=lambda name: name.startswith("table_")):
        if name.startswith(EXHIBITS) and name not in left_out:
            shown = (method := getattr(analysis, name))()
            empty = isinstance(shown, page.Table) and shown.frame.is_empty()
            if not (empty or isinstance(shown, page.NotRun)):
                caption = str(inspect.getdoc(method)).splitlines()[0]
                exhibits.append((analysis._vocabulary.say(caption), shown))
    return exhibits


def _section(exhibits: list[Captioned], *, unfolded: bool) -> list[Block]:
    """The first exhibit that is short, if any is to be unfolded, and the rest folded away."""
    first = [each for each in exhibits if unfolded and _is_short(each[1])][:1]
    rest = [each for each in exhibits if each not in first]
    figures = sum(isinstance(shown, page.Figure) for _, shown in rest)
    counts = {"figure": figures, "table": len(rest) - figures}
    more = "more " if first else ""
    summary = " and ".join(f"{n} {more}{kind}{'s' * (n > 1)}" for kind, n in counts.items() if n)
    return [*first, *([page.Folded(summary, rest)] if rest else [])]


def _is_short(shown: page.Figure | page.Table) -> bool:
    if isinstance(shown, page.Figure):
        return shown.height <= TALLEST
    return shown.frame.height <= MOST_ROWS
