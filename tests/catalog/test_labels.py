"""A label is right, or refused with the argument that settles it."""

import json

import numpy as np
import pytest
from support.listing import create

from avdec import Catalog


def of_labels(labels, **arguments):
    rows = [{"path": f"{number}.mp4", "label": label} for number, label in enumerate(labels)]
    create({"list.json": json.dumps(rows)})
    in_file, in_memory = (Catalog(source, **arguments) for source in ("list.json", rows))
    assert np.array_equal(in_file.labels, in_memory.labels)
    return in_file


@pytest.mark.parametrize(
    ("labels", "classes", "numbers", "names"),
    [
        ([10, 2, -1], None, [10, 2, -1], []),
        (["10", 2.0], None, [10, 2], []),
        ([0.5, 2], None, [0.5, 2.0], []),
        (["b", "a"], None, [1, 0], ["a", "b"]),
        (["[a] on [b]", "c"], None, [0, 1], ["[a] on [b]", "c"]),
        (["b", "a"], ["c", "b", "a"], [1, 2], ["c", "b", "a"]),
        (["b"], {"b": "1", "a": "0"}, [1], ["a", "b"]),
        ([1, 0], ["x", "y"], [1, 0], ["x", "y"]),
        (["10", "2"], ["2", "10"], [1, 0], ["2", "10"]),
        (["NULL", "null"], ["null", "NULL"], [1, 0], ["null", "NULL"]),
        ([["b"], ["a", "b"], []], None, [[0.0, 1.0], [1.0, 1.0], [0.0, 0.0]], ["a", "b"]),
        ([[2], [0]], None, [[0.0, 0.0, 1.0], [1.0, 0.0, 0.0]], []),
    ],
)
def test_values(labels, classes, numbers, names):
    catalog = of_labels(labels, classes=classes)
    assert (repr(catalog.labels.tolist()), catalog.classes) == (repr(numbers), names)
    assert np.array_equal([row["label"] for row in catalog], numbers)


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        *(([1, none], "missing value; .* classes=") for none in ("NULL", "NA", "-", "#N/A")),
        *((["a", none], "has no label; .* label=False") for none in (None, "", float("nan"))),
        ([1, 2, "unknown"], "'unknown' is not a number, unlike 1; give classes="),
        (["1", "01"], "is the same number as '1'; give classes="),
        *((["cat", slip], "is spelled 'cat' earlier") for slip in ("Cat", "cat.", "\uff43at")),
        ([{"id": 3}], "not a name, .* choose another column with label="),
        ([[1], 2], "is not a list"),
        ([[0, 1, 0]], "repeats a number"),
        ([[0.5]], "not a name, a number or a list"),
        (["3 7"], "not one number or name"),
    ],
)
def test_what_is_in_doubt(labels, message):
    with pytest.raises(ValueError, match=rf"list\.json.*{message}"):
        of_labels(labels)
    assert of_labels(labels, label=False).labels is None


@pytest.mark.parametrize(
    ("labels", "message"), [(["a", "c"], "'c' is not one of"), ([0, 2], "'2' is not from 0 to 1")]
)
def test_a_label_outside_the_classes(labels, message):
    with pytest.raises(ValueError, match=message):
        of_labels(labels, classes=["a", "b"])


@pytest.mark.parametrize(
    "line",
    ["a.mp4  Abuse  165  240  -1  -1", "a.mp4,Abuse,train", "a.mp4 walk test", "a.mp4\tx y\tz"],
)
def test_further_cells_do_not_become_part_of_the_class(line):
    create({"list.txt": line})
    for source in "list.txt", [line]:
        with pytest.raises(ValueError, match="may be more than a label; give names="):
            Catalog(source)


def test_names_settle_further_cells():
    create({"list.txt": "a.mp4  Abuse  165  240  \nb.mp4  Normal  -1  -1  \n"})
    catalog = Catalog("list.txt", names=["path", "label", "first", "last"])
    assert (catalog.classes, catalog.column("last")) == (["Abuse", "Normal"], ["240", "-1"])


def test_a_name_may_have_several_words():
    assert Catalog(["my clip.mp4 playing the harp"]).classes == ["playing the harp"]


def test_a_column_that_is_called_folder_comes_before_the_files_own():
    assert Catalog(["x/a.mp4 7"], label="folder").classes == ["x"]
    assert Catalog([{"path": "x/a.mp4", "folder": "y"}], label="folder").classes == ["y"]
