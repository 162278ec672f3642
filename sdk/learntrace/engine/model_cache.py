"""Each tenant's active model, loaded once, and changes to which model that is."""

import logging
import threading
import time
from dataclasses import dataclass
from datetime import datetime
from functools import cache

from learntrace.model.bundle import Manifest, starter_bytes
from learntrace.model.runtime import Model
from learntrace.process.forks import ForkAware
from learntrace.store import models, tenants
from learntrace.store.database import Database
from learntrace.store.tenants import Tenant
from learntrace.store.transaction import Mode, Transaction
from learntrace.types.errors import BundleError, InvalidInputError

logger = logging.getLogger("learntrace")

UNUSED_S = 600  # after which a model is unloaded, once another is loaded
RETRY_BROKEN_S = 300


@dataclass(frozen=True)
class StoredModel:
    id: str
    manifest: Manifest  # without the vocabulary
    activated_at: datetime | None  # None for the starter
    active: bool


@cache
def starter() -> Model:
    return Model(starter_bytes(), tried=True)


class Models(ForkAware):
    def __init__(self, database: Database) -> None:
        self._database = database
        # By model id, so that tenants with one bundle share it.
        self._loaded: dict[str, Model] = {}
        self._used_at: dict[str, float] = {}
        self._broken: dict[str, tuple[str, float]] = {}  # why, and until when
        self._loading = threading.Lock()
        super().__init__()

    def of(self, transaction: Transaction, tenant: Tenant, *, or_starter: bool = False) -> Model:
        """With `or_starter`, a model that does not work holds up no answer."""
        if (id_ := tenant.model_id) is None:
            return starter()
        now = self._used_at[id_] = time.monotonic()
        if self._broken.get(id_, ("", 0))[1] < now:
            try:
                model = self._loaded.get(id_) or self._load(transaction, tenant.tenant, id_)
                return model.under_names(tenant.renamed) if tenant.renamed else model
            except BundleError as error:
                self.set_aside(id_, error)
        if or_starter:
            return starter()
        raise BundleError(
            f"The active model {id_} of the tenant {tenant.tenant!r} does not work. Answers are "
            f"still recorded. Activate a bundle again, or roll back. {self._broken[id_][0]}"
        )

    def set_aside(self, model_id: str, error: BundleError) -> None:
        self._broken[model_id] = str(error), time.monotonic() + RETRY_BROKEN_S
        self._loaded.pop(model_id, None)
        logger.error(
            "The model %s does not work, so the starter takes answers. %s", model_id, error
        )

    def active(self, tenant: str) -> Model:
        with self._database.transaction(Mode.READ) as transaction:
            return self.of(transaction, tenants.find(transaction, tenant) or Tenant(tenant))

    def activate(self, tenant: str, bundle: bytes) -> str:
        """Stores the bundle and makes it active, if it runs. Returns the model's id."""
        model = Model(bundle)
        summary = model.manifest.model_dump_json(exclude={"questions", "skills", "question_skills"})
        self._database.write(
            lambda transaction: models.activate(transaction, tenant, model.id, bundle, summary)
        )
        self._broken.pop(model.id, None)
        return model.id

    def rollback(self, tenant: str) -> str:
        """Returns to the model that the active one replaced, and gives its id."""

        def step_back(transaction: Transaction) -> str:
            current = tenants.lock(transaction, tenant)
            if current.model_id is None:
                raise InvalidInputError("The starter is active, so there is nothing to roll back.")
            (active,) = transaction.get(models.MODELS, tenant, [current.model_id])
            restored = current._replace(model_id=active.replaced)
            tenants.save(transaction, restored)
            return self.of(transaction, restored).id

        return self._database.write(step_back)

    def history(self, tenant: str) -> list[StoredModel]:
        """The starter, then the tenant's models in the order of their last activation."""
        with self._database.transaction(Mode.SNAPSHOT) as transaction:
            active = (tenants.find(transaction, tenant) or Tenant(tenant)).model_id
            rows = transaction.get(models.MODELS, tenant)
        found = [StoredModel(starter().id, starter().manifest, None, active is None)]
        for row in sorted(rows, key=lambda row: row.activated_at):
            manifest = Manifest.model_validate_json(row.summary)
            found.append(
                StoredModel(row.model_id, manifest, row.activated_at, row.model_id == active)
            )
        return found

    def after_fork_in_child(self) -> None:
        self._loading = threading.Lock()

    def _load(self, transaction: Transaction, tenant: str, model_id: str) -> Model:
        with self._loading:
            if model := self._loaded.get(model_id):
                return model
            model = Model(models.read_bundle(transaction, tenant, model_id), tried=True)
            if model.id != model_id:
                raise BundleError(f"The stored model {model_id} is damaged. Activate it again.")
            recently = time.monotonic() - UNUSED_S
            kept = {
                id_: one for id_, one in [*self._loaded.items()] if self._used_at[id_] > recently
            }
            self._loaded = kept | {model_id: model}
            return model
