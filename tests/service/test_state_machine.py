"""Random histories on two replicas, against a reference that is a few dictionaries."""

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

from cldssm.limits import MIN_TASK_ROWS
from tests.support.api import Api, at

replica = st.sampled_from([0, 1])
value = st.sampled_from([1.0, 2.0, 4.0])


class Reference:
    def __init__(self):
        self.open, self.closed, self.waiting = {}, {}, []
        self.accepted = self.tasks = self.version = 0
        self.versions = []

    @property
    def next_hour(self):
        return 1 + max([*self.open, *self.closed], default=-1)

    def add(self, rows):
        counts = dict.fromkeys(("accepted", "updated", "duplicate", "late"), 0)
        for hour, load in rows.items():
            if self.closed and hour <= max(self.closed):
                counts["duplicate" if self.closed.get(hour) == load else "late"] += 1
            else:
                counts[
                    "accepted" if hour not in self.open else "duplicate" if self.open[hour] == load else "updated"
                ] += 1
                self.open[hour] = load
        self.accepted += counts["accepted"]
        return counts

    def close(self):
        if len(self.open) >= MIN_TASK_ROWS:
            self.waiting.append(len(self.open))
            self.closed, self.open, self.tasks = self.closed | self.open, {}, self.tasks + 1


class Histories(RuleBasedStateMachine):
    def __init__(self, services):
        super().__init__()
        self.services, self.reference, self.last_batch = services, Reference(), {}
        self.apis = [Api(service.http, "s") for service in services]

    def teardown(self):
        self.services[0].http.delete("/streams/s")

    @initialize()
    def create(self):
        self.apis[0].put(step="PT1H", horizon=4, auto_close=False)
        self.send(0, {0: 1.0})

    def send(self, where, rows):
        answer = self.apis[where].ingest([{"time": at(hour), "load": load} for hour, load in rows.items()])
        expected, self.last_batch = self.reference.add(rows), rows
        assert {key: answer[key] for key in expected} == expected

    @rule(where=replica, gap=st.integers(0, 2), loads=st.lists(value, min_size=4, max_size=12), close=st.booleans())
    def ingest_new_rows(self, where, gap, loads, close):
        self.send(where, dict(enumerate(loads, self.reference.next_hour + gap)))
        if close:
            self.close(1 - where)

    @rule(where=replica, rows=st.dictionaries(st.integers(1, 30), value, min_size=1, max_size=4))
    def ingest_old_rows(self, where, rows):
        self.send(where, {self.reference.next_hour - back: load for back, load in rows.items()})

    @rule(where=replica)
    def retry_the_last_batch(self, where):
        self.send(where, self.last_batch)

    @rule(where=replica)
    def close(self, where):
        self.apis[where].send("POST", "/tasks/close").raise_for_status()
        self.reference.close()

    @precondition(lambda self: self.reference.waiting)
    @rule()
    def learn(self):
        reference = self.reference
        assert self.services[0].work("s")
        job = self.apis[1].job(reference.tasks - len(reference.waiting) + 1)
        assert (job["status"], job["rows"]) == ("done", reference.waiting.pop(0))
        if job["published"]:
            reference.version = len(reference.versions) + 1
            reference.versions.append(reference.version)

    @precondition(lambda self: self.reference.versions)
    @rule(where=replica, data=st.data())
    def roll_back(self, where, data):
        self.reference.version = data.draw(st.sampled_from(self.reference.versions))
        self.apis[where].rollback(version=self.reference.version)

    @precondition(lambda self: len(self.reference.open) > 1)
    @rule(where=replica)
    def withdraw_the_last_row(self, where):
        hour = max(self.reference.open)
        assert self.apis[where].call("DELETE", "/rows", first=at(hour))["withdrawn"] == 1
        del self.reference.open[hour]

    @rule(where=replica)
    def restart(self, where):
        before = self.apis[where].numbers(horizon=4)
        self.services[where].forget()
        assert self.apis[where].numbers(horizon=4) == before

    @invariant()
    def replicas_agree_with_the_reference_and_each_other(self):
        reference, state = self.reference, self.apis[0].describe()
        assert state["rows"] == reference.accepted
        assert state["raw_rows"] == len(reference.open) + sum(reference.waiting)
        assert (state["tasks_closed"], state["pending_tasks"]) == (reference.tasks, len(reference.waiting))
        assert (state["model_version"], state["last_time"]) == (reference.version, at(reference.next_hour - 1))
        assert self.apis[0].numbers(horizon=4) == self.apis[1].numbers(horizon=4)


def test_any_history_matches_the_reference(in_process):
    services = [in_process(kept_versions=100) for _ in range(2)]
    run_state_machine_as_test(
        lambda: Histories(services), settings=settings(max_examples=15, stateful_step_count=30, phases=[Phase.generate])
    )
