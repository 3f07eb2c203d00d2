"""Parquet files and tables in memory, whose media may be bytes."""

import pickle
import sys

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.listing import create, shown, video

from avdec import Catalog

COLUMNS = {
    "path": ["a.mp4", "b.mp4"],
    "label": [7, 3],
    "video_end": [None, 2.5],
    "tags": [["x", "y"], []],
    "note": ["é", None],
}


def as_parquet(columns, **options):
    pq.write_table(pa.table(columns), "list.parquet", **options)
    return "list.parquet"


def as_hugging_face(columns):
    import datasets

    return datasets.Dataset.from_dict(columns)


FORMS = {
    "columns": dict,
    "rows": lambda columns: pa.table(columns).to_pylist(),
    "DataFrame": lambda columns: pd.DataFrame(columns, index=[5, 0]),
    "nullable DataFrame": lambda columns: pd.DataFrame(columns).convert_dtypes(),
    "Arrow": pa.table,
    "Parquet": as_parquet,
    "Hugging Face": as_hugging_face,
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_a_table_is_read_as_its_csv(form):
    rows = 'a.mp4,7,,"[""x"", ""y""]",é\nb.mp4,3,2.5,[],\n'
    create({"list.csv": ",".join(COLUMNS) + "\n" + rows})
    assert list(Catalog(form(COLUMNS))) == list(Catalog("list.csv"))
    with pytest.raises(ValueError, match="has no label"):
        Catalog(form(COLUMNS | {"label": [1, None]}))


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
@pytest.mark.parametrize("cell", [bytes, lambda data: {"bytes": data, "path": "same.mp4"}])
def test_media_may_be_bytes(form, cell):
    catalog = Catalog(form({"video": [cell(video(100)), cell(video(200))], "label": ["b", "a"]}))
    assert shown(catalog) == [(100, "b"), (200, "a")]
    assert shown(pickle.loads(pickle.dumps(catalog.select([1])))) == [(200, "a")]


def test_a_struct_without_bytes_names_a_file():
    create({"b.mp4": 200})
    cells = [{"bytes": video(100), "path": "a.mp4"}, {"bytes": None, "path": "b.mp4"}]
    assert shown(as_parquet({"video": cells})) == [(100, None), (200, None)]


def test_each_row_group_gives_its_own_bytes_until_the_file_changes():
    numbers = [100, 200, 300, 400, 500]
    catalog = Catalog(as_parquet({"mp4": list(map(video, numbers))}, row_group_size=2))
    assert [number for number, _ in shown(catalog)] == numbers
    as_parquet({"mp4": [video(600)] * 6})
    with pytest.raises(OSError, match="has changed since it was listed"):
        shown(catalog)


def test_a_shuffled_data_set_keeps_its_class_numbers():
    import datasets

    table = as_hugging_face({"video": [video(100), video(200), video(300)], "label": [0, 1, 0]})
    table = table.cast_column("label", datasets.ClassLabel(names=["z", "a"])).select([2, 1])
    table.to_parquet("train.parquet")
    for source in table, "train.parquet":
        assert (shown(source), Catalog(source).classes) == ([(300, "z"), (200, "a")], ["z", "a"])
    with pytest.raises(ValueError, match="has the splits train, test; choose one with split="):
        Catalog(datasets.DatasetDict(train=table, test=table))
    with pytest.raises(TypeError, match="streamed"):
        Catalog(table.to_iterable_dataset())


def test_a_bad_parquet_file_or_a_missing_extra_is_named(monkeypatch):
    create({"cut.parquet": "PAR1 and no more"})
    with pytest.raises(ValueError, match=r"cut\.parquet is not a complete Parquet file"):
        Catalog("cut.parquet")
    monkeypatch.setitem(sys.modules, "pyarrow.parquet", None)
    with pytest.raises(ImportError, match='"parquet" extra'):
        Catalog("cut.parquet")
