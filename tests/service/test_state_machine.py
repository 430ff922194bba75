"""Random histories on two replicas, against a reference that is a dictionary of rows and a list of closes."""

from datetime import UTC, datetime
from math import inf

from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from tests.support.api import START, Api, at

PAGE = 15

replica = st.sampled_from([0, 1])
value = st.sampled_from([1.0, 2.0, 4.0])


def hour_of(time):
    return round((datetime.fromisoformat(time) - START).total_seconds() / 3600)


class Reference:
    """Where tasks end is taken from the service. What becomes of each row is not."""

    def __init__(self):
        self.rows, self.withdrawn = {}, 0
        self.learned_through = -inf
        self.waiting = {}  # by number: the task's first and last hour, and the hours that undoing its request takes
        self.learned = []  # for each request, the hours that undoing it takes

    @property
    def closed_through(self):
        return max([self.learned_through, *(last for _, last, _ in self.waiting.values())])

    @property
    def origin(self):
        return max((hour for hour, row in self.rows.items() if "load" in row), default=None)

    @property
    def next_hour(self):
        return 0 if self.origin is None else self.origin + 1

    def add(self, rows):
        """The counts, and the hours that changed."""
        counts, changed = dict.fromkeys(("accepted", "updated", "duplicate", "late"), 0), []
        for hour, row in rows.items():
            old = self.rows.get(hour)
            if hour <= self.closed_through:
                counts["duplicate" if old == row else "late"] += 1
            elif old is not None and old | row == old:
                counts["duplicate"] += 1
            else:
                counts["accepted" if old is None else "updated"] += 1
                self.rows[hour] = (old or {}) | row
                changed.append(hour)
        return counts, changed

    def close(self, jobs, brought):
        """The request's own rows are those after the last hour that it did not bring."""
        before, ends = self.closed_through, [hour_of(job["last_time"]) for job in jobs]
        others = [hour for hour in self.rows if hour not in brought and hour <= max(brought, default=inf)]
        after = max([before, *others])
        for job, end in zip(jobs, ends, strict=True):
            first = hour_of(job["first_time"])
            assert job["rows"] == sum(self.closed_through < hour <= end for hour in self.rows)
            assert end <= self.origin
            earlier = [other for other in ends if other <= after]
            span = (after, max(*brought, ends[-1])) if end > after else (before, earlier[-1])
            self.waiting[job["number"]] = first, end, span

    def learn(self):
        first, last, span = self.waiting.pop(number := min(self.waiting))
        if self.learned and self.learned[-1][0][0] == span[0]:
            self.learned[-1] = span, self.learned[-1][1]
        else:
            if first <= span[0]:
                self.learned.append(((self.learned_through, span[0]), self.learned_through))
                self.learned_through = span[0]
            self.learned.append((span, self.learned_through))
        self.learned_through = last
        return number

    def undo(self):
        after, through = self.waiting[max(self.waiting)][2] if self.waiting else self.learned[-1][0]
        if self.learned and self.learned[-1][0][0] == after:
            self.learned_through = self.learned.pop()[1]
            if self.learned:
                (start, end), back = self.learned[-1]
                self.learned[-1] = (start, min(end, self.learned_through)), back
        self.waiting = {number: task for number, task in self.waiting.items() if task[1] <= after}
        return self.remove(after + 1, through)

    def remove(self, first, last):
        return {hour: self.rows.pop(hour) for hour in sorted(self.rows) if first <= hour <= last}


class Histories(RuleBasedStateMachine):
    def __init__(self, services):
        super().__init__()
        self.services, self.reference, self.last_batch, self.tasks = services, Reference(), {}, 0
        self.apis = [Api(service.http, "s") for service in services]

    def teardown(self):
        self.services[0].http.delete("/streams/s")

    @initialize()
    def create(self):
        self.apis[0].put(step="PT1H", controls=["heat"], horizon=4, close_every="P1D", lateness="PT3H")
        self.send(0, {0: {"load": 1.0}})

    def send(self, where, rows):
        answer = self.apis[where].ingest([{"time": at(hour)} | row for hour, row in rows.items()])
        (expected, changed), self.last_batch = self.reference.add(rows), rows
        assert {key: answer[key] for key in expected} == expected
        self.note_closes(changed)
        return answer

    def note_closes(self, brought):
        jobs = [job for job in self.apis[0].jobs() if job["number"] > self.tasks]
        self.reference.close(jobs, brought)
        self.tasks += len(jobs)

    def loads(self, first, count):
        return {hour: {"load": 1.0 + hour % 3} for hour in range(first, first + count)}

    @rule(where=replica, gap=st.integers(0, 2), count=st.sampled_from([1, 5, 12, 60]))
    def ingest_new_rows(self, where, gap, count):
        self.send(where, self.loads(self.reference.next_hour + gap, count))

    @rule(where=replica, rows=st.dictionaries(st.integers(1, 30), value, min_size=1, max_size=4))
    def ingest_old_rows(self, where, rows):
        self.send(where, {self.reference.next_hour - back: {"load": load} for back, load in rows.items()})

    @precondition(lambda self: self.reference.rows and self.reference.closed_through == -inf)
    @rule(where=replica, newest_first=st.booleans())
    def backfill(self, where, newest_first):
        starts = range(min(self.reference.rows) - 4 * PAGE, min(self.reference.rows), PAGE)
        for start in starts[::-1] if newest_first else starts:
            assert self.send(where, self.loads(start, PAGE))["accepted"] == PAGE

    @rule(where=replica, lead=st.sampled_from([-6, 0, 20]))
    def ingest_another_column(self, where, lead):
        first = self.reference.next_hour + lead
        self.send(where, {hour: {"heat": 1.0} for hour in range(first, first + 4)})

    @precondition(lambda self: self.reference.origin is not None)
    @rule(where=replica, days=st.sampled_from([30, 60_000]))
    def ingest_with_a_wrong_clock(self, where, days):
        hour = hour_of(datetime.now(UTC).isoformat()) + 24 * days
        rows = [{"time": at(hour + later), "load": 1} for later in range(40)]
        assert "clock" in self.apis[where].ingest(rows, 422)["detail"]

    @precondition(lambda self: self.last_batch)
    @rule(where=replica)
    def retry_the_last_batch(self, where):
        self.send(where, self.last_batch)

    @rule(where=replica)
    def close(self, where):
        self.apis[where].send("POST", "/tasks/close").raise_for_status()
        self.note_closes([])

    @precondition(lambda self: self.reference.waiting)
    @rule()
    def learn(self):
        assert self.services[0].work("s")
        assert self.apis[1].job(self.reference.learn())["status"] == "done"

    @precondition(lambda self: self.reference.waiting or self.reference.learned)
    @rule(where=replica, resend=st.booleans())
    def roll_back(self, where, resend):
        self.apis[where].rollback()
        undone = self.reference.undo()
        if resend and undone:
            assert self.send(1 - where, undone)["accepted"] == len(undone)

    @precondition(lambda self: self.reference.waiting)
    @rule(where=replica, data=st.data())
    def discard(self, where, data):
        number = data.draw(st.sampled_from(sorted(self.reference.waiting)))
        self.apis[where].call("DELETE", f"/tasks/{number}")
        self.reference.remove(*self.reference.waiting.pop(number)[:2])

    @precondition(lambda self: max(self.reference.rows, default=-inf) > self.reference.closed_through)
    @rule(where=replica)
    def withdraw_the_last_row(self, where):
        hour = max(self.reference.rows)
        assert self.apis[where].call("DELETE", "/rows", first=at(hour))["withdrawn"] == 1
        self.reference.withdrawn += len(self.reference.remove(hour, hour))

    @rule(where=replica)
    def restart(self, where):
        self.services[where].forget()

    @invariant()
    def replicas_agree_with_the_reference_and_each_other(self):
        reference, state = self.reference, self.apis[0].describe()
        assert state["rows"] == len(reference.rows) + reference.withdrawn
        assert state["raw_rows"] == sum(hour > reference.learned_through for hour in reference.rows)
        assert (state["tasks_closed"], state["pending_tasks"]) == (self.tasks, len(reference.waiting))
        assert state["last_time"] == (None if reference.origin is None else at(reference.origin))
        if reference.origin is not None:
            assert self.apis[0].numbers(horizon=4) == self.apis[1].numbers(horizon=4)


def test_any_history_matches_the_reference(in_process):
    services = [in_process(kept_versions=100) for _ in range(2)]
    run_state_machine_as_test(
        lambda: Histories(services), settings=settings(max_examples=12, stateful_step_count=30, phases=[Phase.generate])
    )
