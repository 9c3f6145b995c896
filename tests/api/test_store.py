"""The Context's store: what a change keeps, drops and sends to a worker."""

import asyncio
import json
import pickle
import threading
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tools.harness import judging
from tools.harness import manifests as m
from webhook.admission.decide import Route
from webhook.api.builtin import CONFIG_MAP, NAMESPACE, NODE
from webhook.api.nodes import most_offered
from webhook.api.store import Table
from webhook.engine import contexts
from webhook.engine.settings import Settings
from webhook.hardware.cpu.pooler import pools
from webhook.model.groups import NodeGroups
from webhook.model.nodes import NodeInfo
from webhook.server import worker_tasks, workers
from webhook.server.context_updates import between
from webhook.server.forking import Template

KEYS = st.tuples(st.sampled_from(["", "a", "b"]), st.sampled_from("vwxyz"))
CHANGES = st.tuples(st.dictionaries(KEYS, st.integers(0, 9)), st.lists(KEYS))


def with_node(context, raw):
    return context.with_tables(
        {NODE.id: context.table(NODE).changed({("", raw["metadata"]["name"]): NodeInfo.of(raw)})}
    )


def sent(before, after, to):
    return pickle.loads(pickle.dumps(between(before, after))).applied_to(to)


@given(st.lists(CHANGES))
def test_a_table_behaves_as_a_dictionary_that_is_copied_for_each_change(changes):
    table, model, history = Table(), {}, []
    for put, removed in changes:
        history.append((table, model))
        table, model = table.changed(put, removed), {key: model[key] for key in model if key not in removed} | put
    for each, expected in [*history, (table, model)]:
        assert (each.values(), set(each.names()), bool(each)) == (
            list(expected.values()),
            set(expected),
            bool(expected),
        )
        assert each.in_namespace("a") == [value for (namespace, _), value in expected.items() if namespace == "a"]
        caught_up = each.changed(*table.changes_since(each))
        assert {key: caught_up.get(*key[::-1]) for key in caught_up.names()} == model


def test_a_recent_table_is_compared_without_a_walk_and_an_old_one_still_rightly(monkeypatch):
    tables = [Table().changed({("", "first"): 0})]
    for number in range(450):
        tables.append(tables[-1].changed({("", str(number)): number}, [("", str(number - 2))]))
    assert tables[-1].changes_since(tables[1]) == ({("", "448"): 448, ("", "449"): 449}, [("", "0")])
    monkeypatch.delattr(Table, "names")
    assert tables[-1].changes_since(tables[-2]) == ({("", "449"): 449}, [("", "447")])


def test_an_empty_table_hands_no_index_on_since_it_may_stand_for_any_kind():
    empty = Table()
    assert not empty.indexed(NodeGroups)
    assert empty.changed({("", "a"): "no node"}).get("a") == "no node"
    nodes = empty.changed({("", "n1"): NodeInfo("n1")})
    assert nodes.indexed(NodeGroups) is nodes.indexed(NodeGroups)


def test_a_change_copies_no_whole_table():
    table = Table().changed({("", str(number)): number for number in range(20_000)})
    tracemalloc.start()
    table.changed({("", "7"): 0}, [("", "8")])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20_000  # a copy needs at least 8 bytes an object


def test_a_change_drops_only_the_summaries_that_read_its_kind_even_through_another():
    def offered_names(context):
        return list(context.derived(most_offered))

    before = judging.cluster_of([m.pool_config_map(), m.node(offers={m.GPU: 1})])
    names, known = before.derived(offered_names), before.derived(pools.known)
    unrelated = before.with_tables({NAMESPACE.id: Table().changed({("", "ml"): "baseline"})})
    assert unrelated.derived(offered_names) is names and unrelated.derived(pools.known) is known
    after = with_node(before, m.node("n2", {m.EXCLUSIVE: 1}))
    assert after.derived(offered_names) == [m.EXCLUSIVE, m.GPU] and before.derived(offered_names) == [m.GPU]
    assert known and after.derived(pools.known) is known


def test_a_worker_is_sent_only_what_changed_and_keeps_its_parsed_configs():
    first = judging.cluster_of([m.mig_config_map(), *(m.node(f"n{n}", {m.GPU: 1}) for n in range(500))])
    second = with_node(first, m.node("n7", {m.GPU: 4}))
    third = second.with_tables({NODE.id: second.table(NODE).changed({}, [("", "n7")])})
    assert len(pickle.dumps(between(first, second))) < len(pickle.dumps(between(None, second))) / 50
    copies = [None]
    for before, after in ((None, first), (first, second), (second, third)):
        copies.append(sent(before, after, copies[-1]))
        assert copies[-1].table(NODE).values() == after.table(NODE).values()
        assert copies[-1].derived(most_offered) == after.derived(most_offered)
        assert copies[-1].table(CONFIG_MAP).listed == after.table(CONFIG_MAP).listed
    assert copies[1].table(CONFIG_MAP).values()[0] is copies[3].table(CONFIG_MAP).values()[0]


@pytest.mark.process
def test_the_context_is_compared_and_pickled_off_the_event_loop(monkeypatch):
    threads, changes_since = [], Table.changes_since
    monkeypatch.setattr(
        Table, "changes_since", lambda *tables: threads.append(threading.current_thread()) or changes_since(*tables)
    )
    template, body = Template(workers.work), json.dumps(judging.review(m.gpu_pod())).encode()
    with template.orders:
        context = with_node(contexts.for_cluster(Settings()), m.node())
        running = workers.Worker(template, 0).run(worker_tasks.review, context, 60, float("inf"), Route.VALIDATE, body)
        assert asyncio.run(running).outcome == "allowed"
    assert threads and threading.current_thread() not in threads
