"""An agent's plans in its SQLite file. Each change is one transaction, and every method blocks."""

from collections.abc import Callable

from ..core.errors import ConfigError
from ..core.plans.plan import OPEN, Plan
from .store import Store, Tables

MAX_OPEN, MAX_KEPT = 20, 500
TABLES = Tables(
    "plans",
    {
        1: """
        CREATE TABLE plans (
            number INTEGER PRIMARY KEY AUTOINCREMENT,  -- never reused: an old report names only its own plan
            plan TEXT NOT NULL,
            state TEXT NOT NULL,
            told INTEGER NOT NULL DEFAULT 0
        );
        CREATE INDEX plans_by_state ON plans (told, state);
        """
    },
)
_OPEN = "told = 0 AND state IN ('waiting', 'running')"


class PlanBook:
    def __init__(self, store: Store) -> None:
        self._store = store.use(TABLES)

    def add(self, plan: Plan) -> Plan:
        with self._store.writing() as db:
            if not plan.scheduled and len(self._select(_OPEN)) >= MAX_OPEN:
                raise ConfigError(f"{MAX_OPEN} plans are waiting already, which is the limit")
            row = db.execute("INSERT INTO plans (plan, state) VALUES ('', '')").lastrowid
            return self.save(plan.model_copy(update={"number": row}))

    def save(self, plan: Plan) -> Plan:
        """Its report is owed again."""
        with self._store.writing() as db:
            values = plan.model_dump_json(), plan.state, plan.number
            if not db.execute(
                "UPDATE plans SET plan = ?, state = ?, told = 0 WHERE number = ?", values
            ).rowcount:
                raise ConfigError(f"plan {plan.number} was deleted")
        return plan

    def get(self, number: int) -> Plan:
        if not (0 < number < 2**63 and (found := self._select("number = ?", number))):
            raise ConfigError(f"there is no plan {number}")
        return found[0]

    def newest(self, count: int) -> list[Plan]:
        return self._select("1 ORDER BY number DESC LIMIT ?", count)

    def begin_next(self, now_s: float) -> Plan | None:
        """The plan that has waited longest, unless it is too late for it."""
        with self._store.writing():
            self.expire(now_s)
            plan = min(self._waiting(), key=lambda one: (one.due_s, one.number), default=None)
            return plan and self.save(plan.model_copy(update={"state": "running"}))

    def expire(self, now_s: float) -> bool:
        late = self._cut_short(
            lambda plan: plan.state == "waiting" and abs(now_s - plan.due_s) > (plan.late_s or float("inf")),
            lambda plan: plan.cut_short("missed", "It could not begin in time."),
        )
        return bool(late)

    def recover(self, why: str) -> None:
        """Nothing goes on by itself. Just after a boot, the clock can't tell how late a waiting plan is."""
        self._cut_short(lambda _: True, lambda plan: plan.cut_short("interrupted", why))

    def stop_waiting(self, why: str) -> None:
        self._cut_short(lambda plan: plan.state == "waiting", lambda plan: plan.cut_short("stopped", why))

    def drop(self, number: int, why: str) -> bool:
        """False: it is running, so only its runner can end it."""
        with self._store.writing():
            if (plan := self.get(number)).state not in OPEN:
                raise ConfigError(f"plan {number} has ended already: it is {plan.state}")
            return plan.state == "waiting" and bool(self.save(plan.cut_short("stopped", why)))

    def resumable(self, number: int) -> Plan:
        if not (plan := self.get(number)).resumable:
            raise ConfigError(f"plan {number} is {plan.state}, so there is nothing to resume")
        return plan

    def resume(self, number: int, now_s: float) -> Plan:
        with self._store.writing():
            return self.save(self.resumable(number).resumed(now_s))

    def untold(self) -> list[Plan]:
        """Those that have ended, and whose report is owed."""
        return self._select("told = 0 AND state NOT IN ('waiting', 'running') ORDER BY number")

    def told(self, plan: Plan) -> list[str]:
        """It makes room too, and gives the pictures of the plans that have gone."""
        with self._store.writing() as db:
            values = plan.number, plan.model_dump_json()  # it may have been resumed meanwhile
            db.execute("UPDATE plans SET told = 1 WHERE number = ? AND plan = ?", values)
            old = "told = 1 AND number <= (SELECT max(number) FROM plans) - ?"
            gone = self._select(old, MAX_KEPT)
            db.execute(f"DELETE FROM plans WHERE {old}", (MAX_KEPT,))
        return [one.picture for plan in gone for one in plan.steps if one.picture]

    def _waiting(self) -> list[Plan]:
        return self._select("told = 0 AND state = 'waiting'")

    def _cut_short(self, chosen: Callable[[Plan], bool], ended: Callable[[Plan], Plan]) -> list[Plan]:
        with self._store.writing():
            return [self.save(ended(plan)) for plan in self._select(_OPEN) if chosen(plan)]

    def _select(self, where: str, *values: int) -> list[Plan]:
        with self._store.reading() as db:
            rows = db.execute(f"SELECT plan FROM plans WHERE {where}", values).fetchall()
        return [Plan.model_validate_json(row[0]) for row in rows]
