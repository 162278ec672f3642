"""One tenant as one transaction sees it: the active model, and what has been read so far."""

from collections.abc import Callable, Iterable, Mapping, Sequence

from learntrace.engine.banks import Banks, pool_of
from learntrace.model.runtime import Model
from learntrace.store import catalog, states, tallies
from learntrace.store.catalog import Entry, Tags
from learntrace.store.erasures import Erasures
from learntrace.store.states import Stored
from learntrace.store.tenants import Tenant
from learntrace.store.transaction import Transaction
from learntrace.tutoring import calibration
from learntrace.tutoring.calibration import NO_SUMS, Sums
from learntrace.tutoring.pool import Pool
from learntrace.types.changes import Cause
from learntrace.types.fields import united

MANY_CANDIDATES = 2000  # so many are taken from the whole catalog, which is kept
_ABSENT = Entry()


class Scope:
    def __init__(
        self,
        transaction: Transaction,
        tenant: Tenant,
        model: Model,
        erasures: Erasures,
        stored: dict[str, Stored],
        banks: Banks,
    ) -> None:
        self.transaction, self.model, self.erasures = transaction, model, erasures
        self.tenant, self.tags_version, self.row = tenant.tenant, tenant.tags_version, tenant
        # Versions are read first, so that whatever commits after this makes a write fail.
        self.stored, self._banks = stored, banks
        self.owner = calibration.owner_of(self.tenant, model.id)  # of its sums
        self.label = states.label_of(model.id)  # of the states that are current
        self.entries: dict[str, Entry] = {}
        self._other_ids: dict[str, str] = {}
        self._sums: Sums = {}
        self.new_tags: dict[str, Tags] = {}  # what events add to the catalog
        self.retagged = False  # whether that gives more skills to a question that has answers
        # The skills that events on their way to the database give a question.
        self.pending_tags: Callable[[str], Tags] | None = None

    def look_up(self, question_ids: Iterable[str]) -> None:
        """Adds the questions to `entries`."""
        look_up_together([self], [question_ids])

    def pool(self, question_ids: Sequence[str] | None) -> Pool:
        """Of these questions or of all, which it looks up."""
        if question_ids is not None and len(question_ids) < MANY_CANDIDATES:
            self.look_up(question_ids)
            return pool_of(question_ids, self.entries, self.model.vocabulary)
        bank = self._banks.of(self.transaction, self.row, self.model)
        if self.new_tags or (
            (pending := self.pending_tags)
            and any(
                not set(pending(id_)) <= set(bank.entries[id_].skills)
                for id_ in filter(pending, bank.unregistered)
            )
        ):
            self._enter(bank.entries)
            self.look_up(question_ids or ())
            return pool_of(question_ids or self.entries, self.entries, self.model.vocabulary)
        self.entries = bank.entries | self.entries
        self.look_up(question_ids or ())
        return bank.pool(tuple(question_ids) if question_ids else None)

    def sums(self, subjects: Iterable[int]) -> Sums:
        """As stored. It has at least these subjects."""
        return sums_together([self], [subjects])

    def maybe_erased(self, students: Iterable[str]) -> list[str]:
        """Those whose stored state does not rule it out."""
        return [
            student
            for student in students
            if not (one := self.stored.get(student)) or not one.state or one.state.erased
        ]

    def tag(self, tags: Mapping[str, Tags]) -> None:
        """Takes the skills that events name, for the questions whose own are not registered."""
        self.look_up(tags)
        for named, skills in tags.items():
            question = self.entries[named].same_as or named
            entry = self.entries[question]
            skills = self.row.present(skills) if self.row.renamed else skills
            if entry is _ABSENT:
                self.entries[question] = Entry(skills)
            elif not entry.registered and (skills := united(entry.skills, skills)) != entry.skills:
                version = self.tags_version + 1
                self.entries[question] = entry._replace(
                    skills=skills, tags_version=version, cause=Cause.CATALOG
                )
                self.retagged = True
            else:
                continue
            self.new_tags[question] = skills
        for id_, other in self._other_ids.items() if self.retagged else ():
            if other in self.new_tags:
                self.entries[id_] = self.entries[other]._replace(same_as=other)

    def _enter(self, entries: dict[str, Entry]) -> None:
        entries = catalog.followed(self.transaction, self.tenant, entries)
        self.entries |= {id_: one for id_, one in entries.items() if id_ not in self.entries}
        self._other_ids |= {id_: one.same_as for id_, one in entries.items() if one.same_as}
        if pending := self.pending_tags:
            open_to = (id_ for id_, one in entries.items() if not one.registered)
            self.tag({id_: skills for id_ in open_to if (skills := pending(id_))})


def look_up_together(scopes: Sequence[Scope], question_ids: Iterable[Iterable[str]]) -> None:
    calls = [
        (scope, missing)
        for scope, own in zip(scopes, question_ids, strict=True)
        if (missing := set(own) - scope.entries.keys())
    ]
    for (scope, missing), found in zip(calls, _read(catalog.read_entries, calls), strict=True):
        scope._enter(dict.fromkeys(missing, _ABSENT) | found)


def sums_together(scopes: Sequence[Scope], subjects: Iterable[Iterable[int]]) -> Sums:
    calls = [
        (scope, missing)
        for scope, own in zip(scopes, subjects, strict=True)
        if (missing := set(own) - scope._sums.keys())
    ]
    for (scope, missing), found in zip(calls, _read(tallies.read, calls), strict=True):
        scope._sums |= dict.fromkeys(missing, NO_SUMS) | found
    if len(scopes) == 1:
        return scopes[0]._sums
    return {subject: own for scope in scopes for subject, own in scope._sums.items()}


def _read[T](read: Callable[..., T], calls: Sequence[tuple[Scope, object]]) -> list[T]:
    named = [(scope.tenant, keys) for scope, keys in calls]
    return calls[0][0].transaction.together(read, named) if calls else []
