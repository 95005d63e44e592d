from hypothesis import given, settings
from hypothesis import strategies as st

from pagesweep.postgres.plans import plan_hash
from pagesweep.report.deciding.plan_tree import Buffers, Node
from pagesweep.report.wording.plan_diff import compare_plans


def node(kind, *children, **keys):
    sides = zip(children, ("Outer", "Inner", "SubPlan"), strict=False)
    plans = [{"Parent Relationship": side, **child} for child, side in sides]
    return {"Node Type": kind, "Plans": plans} | {k.replace("_", " "): v for k, v in keys.items()}


def scan(name, index=None):
    keys = {"Index_Name": index} if index else {}
    return node("Index Scan" if index else "Seq Scan", Relation_Name=name, Alias=name, **keys)


def hashed(outer, inner):
    return node("Hash Join", outer, node("Hash", inner), Join_Type="Inner")


def looped(outer, inner):
    return node("Nested Loop", outer, inner, Join_Type="Inner")


def told(baseline, other):
    return [str(change) for change in compare_plans(Node.of(baseline), Node.of(other)).changes]


def marked(baseline, other):
    old, new = Node.of(baseline), Node.of(other)
    diff = compare_plans(old, new)
    return [old.nodes[i].label for i in diff.removed], [new.nodes[i].label for i in diff.added]


def test_costs_and_row_estimates_are_no_difference():
    plan = hashed(scan("a"), scan("b"))
    dearer = plan | {"Total Cost": 99.0, "Plan Rows": 7}
    assert told(plan, dearer) == []
    assert marked(plan, dearer) == ([], [])


def test_a_new_join_and_scan_method_are_told_and_only_they_are_marked():
    old = node("Sort", hashed(scan("a"), scan("b")))
    new = node("Sort", looped(scan("a"), scan("b", "b_pkey")))
    assert told(old, new) == [
        "Join method: a is joined to b by Nested Loop instead of Hash Join.",
        "Scan method: b is read by Index Scan using b_pkey instead of Seq Scan.",
    ]
    assert marked(old, new) == (
        ["Hash Join", "Hash", "Seq Scan on b"],
        ["Nested Loop", "Index Scan using b_pkey on b"],
    )


def test_a_new_join_order_is_told_for_the_part_that_changed():
    a, b, c, d = map(scan, "abcd")
    old, new = looped(looped(looped(a, b), c), d), looped(looped(looped(b, c), a), d)
    assert told(old, new) == ["Join order: (b + c) + a instead of (a + b) + c."]
    assert marked(old, new) == (["Nested Loop"] * 2, ["Nested Loop"] * 2)


def test_swapped_sides_are_no_new_join_order():
    assert told(hashed(scan("a"), scan("b")), hashed(scan("b"), scan("a"))) == [
        "Join sides: the Hash Join has a as its inner side instead of b."
    ]


def test_a_subplan_is_not_a_side_of_its_join():
    old, new = (node("Nested Loop", scan("a"), scan("b"), scan("c", i)) for i in (None, "c_pkey"))
    assert marked(old, new) == (
        ["SubPlan: Seq Scan on c"],
        ["SubPlan: Index Scan using c_pkey on c"],
    )


def test_a_bitmap_scan_names_the_index_below_it():
    def bitmap(index):
        below = node("Bitmap Index Scan", Index_Name=index)
        return node("Bitmap Heap Scan", below, Relation_Name="a", Alias="a")

    assert told(bitmap("one"), bitmap("two")) == [
        "Scan method: a is read by Bitmap Heap Scan using two instead of "
        "Bitmap Heap Scan using one."
    ]


def test_going_parallel_is_not_told_as_a_new_scan_method():
    old = node("Aggregate", scan("a"), Strategy="Hashed")
    below = node("Sort", scan("a") | {"Parallel Aware": True})
    new = node("Aggregate", node("Gather Merge", below, Workers_Planned=2), Strategy="Sorted")
    assert told(old, new) == [
        "Aggregation: GroupAggregate instead of HashAggregate.",
        "Parallelism: Gather Merge (workers: 2) instead of a serial plan.",
        "Other nodes: adds Sort.",
    ]


def test_buffers_are_bytes_of_the_cells_own_block_size():
    plan = Node.of(node("Sort", Shared_Hit_Blocks=3, Shared_Read_Blocks=5, Temp_Written_Blocks=1))
    assert plan.buffers(32768) == Buffers(hit=98304, read=163840, temp=32768)
    assert Node.of(node("Sort")).buffers(32768) is None


PLANS = st.recursive(
    st.builds(scan, st.sampled_from("abc"), st.sampled_from([None, "i"])),
    lambda plans: (
        st.builds(hashed, plans, plans)
        | st.builds(looped, plans, plans)
        | st.builds(node, st.sampled_from(["Sort", "Limit"]), plans)
        | st.builds(node, st.just("Append"), plans, plans)
    ),
    max_leaves=4,
)


@settings(derandomize=True, deadline=None, database=None, max_examples=150)
@given(PLANS, PLANS)
def test_plans_get_a_sentence_and_a_mark_exactly_when_their_hashes_differ(old, new):
    differ = plan_hash({"Plan": old}) != plan_hash({"Plan": new})
    assert bool(told(old, new)) == differ
    assert any(marked(old, new)) == differ
