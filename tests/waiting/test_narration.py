"""What is said of work that lasts, on a clock of the test's own."""

import random
import string

import pytest

from readyhook.attempts.report import TargetReport
from readyhook.waiting.narration import Narrator


def seen(reason, *details, target="db", state="waiting", attempts=1, gone=False):
    return TargetReport(target, state, reason, "", attempts, [], list(details), 0.0, gone)


def story(reports_at, seconds):
    narrator = Narrator()
    return [(now, line) for now in range(seconds) for line in narrator.lines(now, reports_at(now))]


def test_a_new_reason_is_told_soon_and_an_old_one_once_a_minute():
    told = story(lambda now: [seen("refused" if now < 2 else "loading" if now < 30 else "read-only")], 160)
    assert told == [
        (0, "db: refused"),
        (5, "db: loading"),
        (30, "db: read-only"),
        (90, "db: read-only"),
        (150, "db: read-only"),
    ]


@pytest.mark.parametrize(
    "report",
    [
        lambda now: seen(f"{now} of 100 replicas ready"),
        lambda now: seen(f"it is loading, {now / 8:g}% done, {90 - now}s left"),
        lambda now: seen(f"2031-01-01T10:00:{now:02}Z request {now + 0xA1B2C3:x} failed"),
        lambda now: seen("it is starting", "log: begun", f"log: {string.ascii_letters[now]}"),
    ],
)
def test_a_number_or_a_passing_line_of_the_log_is_not_news(report):
    assert len(story(lambda now: [report(now)], 50)) == 1


def test_a_new_cause_is_news_and_so_is_another_name():
    causes = [
        ("0 of 1 ready", "pod is being created"),
        ("0 of 1 ready", "no such image"),
        ("web1: down",),
        ("web2: down",),
    ]
    assert [line for _, line in story(lambda now: [seen(*causes[now // 10])], 40)] == [
        "db: 0 of 1 ready; pod is being created",
        "db: 0 of 1 ready; no such image",
        "db: web1: down",
        "db: web2: down",
    ]


def test_a_crash_loop_is_told_once_with_the_last_line_of_its_log():
    def looping(now):
        return [
            seen("it is up" if now % 6 < 3 else "it crashed", "the last time, 1", "log: Traceback", "log: KeyError")
        ]

    assert story(looping, 60) == [(0, "db: it is up; log: KeyError")]


def test_a_log_is_news_where_it_stops_and_less_so_each_time():
    told = story(lambda now: [seen("it is starting", f"log: {string.ascii_letters[now // 10]}")], 75)
    assert told == [(0, "db: it is starting; log: a"), (18, "db: it is starting; log: b")]


def test_an_old_reason_that_has_come_to_stay_is_told_again():
    told = story(lambda now: [seen("loading" if 10 <= now < 20 else "refused")], 60)
    assert told == [(0, "db: refused"), (10, "db: loading"), (28, "db: refused")]


def test_reasons_that_never_settle_are_rationed_but_one_that_does_gets_through():
    words = random.Random(0)
    told = story(lambda now: [seen("".join(words.sample("ghijklmnop", 8)) if now < 30 else "disk full")], 60)
    assert [now for now, _ in told] == [0, 5, 10, 15, 38]
    assert told[-1][1] == "db: disk full"


def test_many_targets_take_few_lines():
    alike = [seen("refused", target=f"web{number}") for number in range(500)]
    others = [seen(word, target=word) for word in ("one", "two", "three")]
    idle = [seen("it runs", state="ready"), seen("not tried", attempts=0)]
    assert [line for _, line in story(lambda _: [*alike, *others, seen("late", "no volume"), *idle], 30)] == [
        "db: late; no volume",
        "web0 and 499 more: refused",
        "one: one (and 2 more) [1 of 506 ready]",
    ]


def test_a_target_that_was_waited_for_is_told_when_it_is_done():
    def reports(now):
        return [seen("there", state="ready" if now > 6 else "waiting", gone=True), seen("slow", target="api")]

    assert story(reports, 20)[-1] == (7, "db: gone [1 of 2 ready]")
