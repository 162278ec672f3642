"""The bundles in the database, and which of them is active."""

import threading
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache

from learntrace.model.bundle import Manifest, starter_bytes
from learntrace.model.runtime import Model
from learntrace.process.forks import ForkAware
from learntrace.store import tables, tenants
from learntrace.store.database import Database
from learntrace.store.tenants import Tenant
from learntrace.store.transaction import Lookup, Mode, Transaction
from learntrace.types.errors import BundleError, InvalidInputError

PART_BYTES = 1 << 20  # well under MySQL's packet limit, even when escaped
MAX_LOADED = 64

_MODELS = Lookup(tables.models, ("model_id", "summary", "activated_at", "replaced"))
_PARTS = Lookup(tables.model_parts, ("part", "content"))


@dataclass(frozen=True)
class StoredModel:
    id: str
    manifest: Manifest  # without the vocabulary
    activated_at: datetime | None  # None for the starter
    active: bool


@cache
def starter() -> Model:
    return Model(starter_bytes())


class Registry(ForkAware):
    def __init__(self, database: Database) -> None:
        self._database = database
        self._loaded: dict[str, Model] = {}  # by tenant
        self._loading = threading.Lock()
        super().__init__()

    def model_of(self, transaction: Transaction, tenant: Tenant) -> Model:
        if tenant.model_id is None:
            return starter()
        model = self._loaded.get(tenant.name)
        if model is None or model.id != tenant.model_id:
            model = self._load(transaction, tenant.name, tenant.model_id)
        return model

    def active(self, tenant: str) -> Model:
        with self._database.transaction(Mode.READ) as transaction:
            return self.model_of(transaction, tenants.find(transaction, tenant) or Tenant(tenant))

    def activate(self, tenant: str, bundle: bytes) -> str:
        """Stores the bundle and makes it active, if it runs. Returns the model's id."""
        model = Model(bundle)
        summary = model.manifest.model_dump_json(exclude={"questions", "skills", "question_skills"})

        def store(transaction: Transaction) -> None:
            for part, start in enumerate(range(0, len(bundle), PART_BYTES)):
                row = (tenant, model.id, part, bundle[start : start + PART_BYTES])
                transaction.upsert(tables.model_parts, [row])
            current = tenants.lock(transaction, tenant)
            if current.model_id == model.id:
                return
            # A model that returns leaves its old place in the line of rollbacks, or that loops.
            for *_, replaced in transaction.get(_MODELS, tenant, [model.id]):
                successors = tables.models.update().filter_by(tenant=tenant, replaced=model.id)
                transaction.execute(successors.values(replaced=replaced))
            previous = current.model_id
            transaction.upsert(
                tables.models, [(tenant, model.id, summary, datetime.now(UTC), previous)]
            )
            tenants.save(transaction, current._replace(model_id=model.id))

        self._database.write(store)
        return model.id

    def rollback(self, tenant: str) -> str:
        """Returns to the model that the active one replaced, and gives its id."""

        def step_back(transaction: Transaction) -> str:
            current = tenants.lock(transaction, tenant)
            if current.model_id is None:
                raise InvalidInputError("The starter is active, so there is nothing to roll back.")
            *_, replaced = transaction.get(_MODELS, tenant, [current.model_id])[0]
            restored = current._replace(model_id=replaced)
            tenants.save(transaction, restored)
            return self.model_of(transaction, restored).id

        return self._database.write(step_back)

    def history(self, tenant: str) -> list[StoredModel]:
        """The starter, then the tenant's models in the order of their last activation."""
        with self._database.transaction(Mode.SNAPSHOT) as transaction:
            active = (tenants.find(transaction, tenant) or Tenant(tenant)).model_id
            rows = sorted(transaction.get(_MODELS, tenant), key=lambda row: row[2])
        return [StoredModel(starter().id, starter().manifest, None, active is None)] + [
            StoredModel(id_, Manifest.model_validate_json(summary), activated_at, id_ == active)
            for id_, summary, activated_at, _ in rows
        ]

    def after_fork_in_child(self) -> None:
        self._loading = threading.Lock()

    def _load(self, transaction: Transaction, tenant: str, model_id: str) -> Model:
        with self._loading:
            model = self._loaded.get(tenant)
            if model and model.id == model_id:
                return model
            parts = sorted(map(tuple, transaction.get(_PARTS, tenant, [model_id])))
            model = Model(b"".join(content for _, content in parts))
            if model.id != model_id:
                raise BundleError(f"The stored model {model_id} is damaged. Activate it again.")
            self._loaded[tenant] = model
            if len(self._loaded) > MAX_LOADED:
                del self._loaded[next(iter(self._loaded))]
            return model
