"""One tenant as one transaction sees it: the active model, and what has been read so far."""

from collections.abc import Callable, Iterable, Mapping, Sequence

from learntrace.model.runtime import Model
from learntrace.store import catalog, states, tallies
from learntrace.store.catalog import Entry, Tags
from learntrace.store.erasures import Erasures
from learntrace.store.tenants import Tenant
from learntrace.store.transaction import Transaction
from learntrace.tutoring.calibration import NO_SUMS, Sums

_ABSENT = Entry()


class Scope:
    def __init__(
        self,
        transaction: Transaction,
        tenant: Tenant,
        model: Model,
        erasures: Erasures,
        students: Sequence[str],
    ) -> None:
        self.transaction, self.model, self.erasures = transaction, model, erasures
        self.tenant, self.tags_version = tenant.tenant, tenant.tags_version
        # Versions are read first, so that whatever commits after this makes a write fail.
        self.stored = states.read(transaction, self.tenant, students)
        self.label = states.label_of(model.id)  # of the states that are current
        self.entries: dict[str, Entry] = {}
        self._sums: Sums = {}
        self.new_tags: dict[str, Tags] = {}  # what events add to the catalog
        self.retagged = False  # whether that gives skills to a question answered without
        # The skills that events on their way to the database give a question.
        self.pending_tags: Callable[[str], Tags] | None = None

    def look_up(self, question_ids: Iterable[str]) -> None:
        """Adds the questions to `entries`."""
        if missing := set(question_ids) - self.entries.keys():
            found = catalog.read_entries(self.transaction, self.tenant, missing)
            self._enter(dict.fromkeys(missing, _ABSENT) | found)

    def look_up_all(self) -> None:
        found = catalog.read_entries(self.transaction, self.tenant, None)
        self._enter({id_: entry for id_, entry in found.items() if id_ not in self.entries})

    def sums(self, subjects: Iterable[int]) -> Sums:
        """As stored. It has at least these subjects."""
        if missing := set(subjects) - self._sums.keys():
            self._sums |= dict.fromkeys(missing, NO_SUMS)
            self._sums |= tallies.read(self.transaction, self.tenant, missing)
        return self._sums

    def tag(self, tags: Mapping[str, Tags]) -> None:
        """Takes the skills that events name, for the questions that have none."""
        self.look_up(tags)
        for question, skills in tags.items():
            entry = self.entries[question]
            if entry is _ABSENT:
                self.entries[question] = Entry(skills)
            elif skills and not entry.skills:
                self.entries[question] = entry._replace(
                    skills=skills, tags_version=self.tags_version + 1
                )
                self.retagged = True
            else:
                continue
            self.new_tags[question] = skills

    def _enter(self, entries: dict[str, Entry]) -> None:
        self.entries |= entries
        if pending := self.pending_tags:
            untagged = (id_ for id_, one in entries.items() if not (one.skills or one.tags_version))
            self.tag({id_: skills for id_ in untagged if (skills := pending(id_))})
