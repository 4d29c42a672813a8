"""How runs are counted."""

from truing.reconcile import Failed, Progressing, Ready, Stalled
from truing.reconcile.controllers.statistics import MOST_REASONS, Statistics


def test_errors_are_counted_by_reason_and_ever_new_reasons_make_no_more_series():
    statistics = Statistics()
    endless = [Failed(f"Reason{number}") for number in range(MOST_REASONS + 5)]
    for outcome in (Ready(), Progressing("Waiting"), Stalled("Refused"), *endless, Stalled("Refused")):
        statistics.record(outcome, 0)
    assert statistics.errors.most_common(2) == [(("Failed", "Other"), 6), (("Stalled", "Refused"), 2)]
    assert statistics.errors.total() == statistics.failed + statistics.stalled
