"""The terminal and the page open with all that a person must know before trusting a release."""

import numpy as np
import pandas as pd
from makers import blobs, harsh

import steelyard
from steelyard.reports.summary import format_summary


def opening(report):
    return format_summary(report).split("\n\n")[0].splitlines()


def test_a_plain_run_says_what_passing_means():
    lines = opening(steelyard.balance(blobs(sizes=(900, 300)), "label", test_size=0.25).report)
    assert lines[0] == "Fidelity check: PASSED at the first attempt."
    assert "does not prove that a model gains" in lines[1]
    assert lines[2] == "The 300 test rows were held out at random, not by time."
    assert lines[3].startswith("Synthetic rows are not anonymous")


def test_the_attempts_are_counted():
    reports = (steelyard.balance(harsh(seed), "label", enforce=False).report for seed in range(30))
    report = next(report for report in reports if report["attempts"] > 1)
    assert opening(report)[0].endswith(f"after {report['attempts']} attempts.")
    assert steelyard.balance(blobs(), "label", method="none").report["attempts"] == 0


def test_warnings_come_first_and_take_the_green_from_the_page(tmp_path):
    table = blobs(sizes=(900, 300))
    table["refund"] = np.where(table["label"] == "c1", 20 + table["x0"].abs(), 0)
    table["day"] = pd.Timestamp("2025-01-01") + pd.to_timedelta(np.arange(1200) // 10, "D")
    result = steelyard.balance(table, "label", test_size=0.25, time="day")
    lines = opening(result.report)
    assert lines[1].startswith("Warning: Column 'refund' alone gives the label away")
    assert "The test period is 2025-04-01 to 2025-04-30, by 'day': 300 rows." in lines
    assert format_summary(result.report).count("gives the label away") == 1

    result.save_report(tmp_path / "report.html")
    banner = (tmp_path / "report.html").read_text(encoding="utf-8").split("<section")[1]
    assert 'class="verdict warn"' in banner
    assert "gives the label away" in banner
