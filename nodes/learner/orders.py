"""Carries out operators' orders on the model, each once and in turn."""

from pathlib import Path

import msgspec

from nodes.config import Config
from nodes.learner.keeper import Keeper
from nodes.storage.folder import StateFolder
from nodes.storage.learning import Learning, Learnt
from nodes.storage.versions import open_saved, restore
from stream.errors import InputError, suggest
from stream.learning.lessons import Lessons
from stream.wire.orders import Dismiss, Effect, Freeze, Load, Order, Rename, Rollback, SetAside

_read_order = msgspec.msgpack.Decoder(Order).decode


class Orders:
    def __init__(self, config: Config, learning: Learning, learnt: Learnt, keeper: Keeper) -> None:
        self._config, self._learning, self._learnt, self._keeper = config, learning, learnt, keeper

    def carry_out(self, number: int, body: bytes) -> None:
        order, error, effect = _read_order(body), None, None
        with self._learning.transaction():
            try:
                effect = self._obey(order)
            except InputError as refusal:
                error = str(refusal)
            answer = (
                number,
                self._keeper.clock.now(),
                error,
                msgspec.msgpack.encode(effect) if effect else None,
            )
            self._learning.execute("INSERT INTO answers VALUES (?, ?, ?, ?)", answer)
            self._learnt.order = number
            self._learning.set_progress(self._learnt)
        if isinstance(order, Load):
            self._incoming(order).unlink(missing_ok=True)
        if isinstance(order, Load | Rollback | Freeze):
            self._keeper.save()

    def _obey(self, order: Order) -> Effect | None:
        keeper = self._keeper
        match order:
            case Rename(old, new, merge):
                for name in (old, new) if merge else (old,):
                    if name not in keeper.classes:
                        raise InputError(f"The model has no class {name!r}. {suggest(name, keeper.classes)}")
                if old == new or (new in keeper.classes and not merge):
                    raise InputError(
                        f"There is already a class {new!r}. Merge another with it, or choose a new name."
                    )
                keeper.learn(Lessons(renamed=[(old, new)]))
                return order
            case Rollback(version):
                return self._roll_back(version)
            case Load(source=source):
                try:
                    model = open_saved(self._config, self._incoming(order))
                except InputError as error:
                    raise InputError(str(error).replace(str(self._incoming(order)), source)) from None
                keeper.adopt(model, f"loaded {source}")
            case Freeze(frozen) if frozen != self._learnt.frozen:
                self._learnt.frozen = frozen
                keeper.write()
                keeper.publish()
            case Dismiss():
                return order
        return None

    def _roll_back(self, version: int | None) -> SetAside:
        learning = self._learning
        if version is None:  # counted from what the live version is a copy of, so that repeating goes further
            version = learning.value(
                """SELECT max(version) FROM versions
                   WHERE version < (SELECT origin FROM versions WHERE version = ?)""",
                learning.published_version(),
            )
        if version is None:
            raise InputError("There is no earlier version of the model.")
        model = restore(self._config, learning, version)
        made, origin = learning.execute(
            "SELECT made, origin FROM versions WHERE version = ?", (version,)
        ).fetchone()
        self._keeper.adopt(model, f"rolled back to version {version}", origin)
        return SetAside(made)

    def _incoming(self, order: Load) -> Path:
        return StateFolder(self._config.state_dir).incoming_model(order.digest)
