import pytest
from sqlalchemy import text

from edge.errors import EnoseError
from edge.records import Filter
from edge.store import Store
from tests.support import record


def test_commits_are_synced_to_disk(store):
    assert store.db.value(text("PRAGMA synchronous")) == 2


def test_a_record_its_trace_and_its_outbox_entry_are_one_transaction(store):
    def failing():
        yield record(id="first")
        raise RuntimeError

    with pytest.raises(RuntimeError):
        store.records.add(failing())
    assert (list(store.records), len(store.outbox), store.records.trace("first", "bench")) == (
        [],
        0,
        None,
    )


def test_ids_and_searches_are_taken_literally(store):
    store.records.add([record(id="abc", taught="100%"), record(id="abd", taught="人参'; --")])
    assert store.records.find("ABC").id == "abc"
    for prefix, message in [("ab", "more than one"), ("%", "no result"), ("", "no result")]:
        with pytest.raises(EnoseError, match=message):
            store.records.find(prefix)
    for words, id in [("%", "abc"), ("人参'; BENCH", "abd")]:
        assert [result.id for _, result in store.records.page(9, Filter(search=words))] == [id]


def test_a_newer_format_is_refused(store, home):
    store.db.put("oldest_reader", "99")
    with pytest.raises(EnoseError, match="newer enose"):
        Store(home / "enose.db")
