"""The calls in docs/datasets.md, on small files that are laid out as the real ones."""

import json

import pytest
from support.listing import create, shown, video
from support.manual import blocks_of, run_page

import avdec

pytestmark = pytest.mark.integration

PAGE = "docs/datasets.md"
EPIC_HEADER = (
    "narration_id,participant_id,video_id,narration_timestamp,start_timestamp,stop_timestamp,"
    "start_frame,stop_frame,narration,verb,verb_class,noun,noun_class,all_nouns,all_noun_classes\n"
)
DIALOGUE = [{"from": "human", "value": "<image>\nWhat happens?"}, {"from": "gpt", "value": "Rain."}]

# Each one's files, the first frame and label of each row, and a column.
LOOK_ALIKES = {
    "Kinetics": (
        {
            "k400/annotations/train.csv": "label,youtube_id,time_start,time_end,split,is_cc\n"
            'zumba,--07WQ2iBlw,1,11,train,0\n"dunking, or not",0012e345678,417,427,train,1\n',
            "k400/train/--07WQ2iBlw_000001_000011.mp4": 100,
            "k400/train/0012e345678_000417_000427.mp4": 200,
        },
        [(100, "zumba"), (200, "dunking, or not")],
        ("youtube_id", ["--07WQ2iBlw", "0012e345678"]),
    ),
    "UCF101": (
        {
            "ucfTrainTestlist/trainlist01.txt": "Archery/v_Archery_g08_c01.avi 3\r\n"
            "YoYo/v_YoYo_g08_c01.avi 101\r\n",
            "UCF-101/Archery/v_Archery_g08_c01.avi": 100,
            "UCF-101/YoYo/v_YoYo_g08_c01.avi": 200,
        },
        [(100, "Archery"), (200, "YoYo")],
        ("label", ["Archery", "YoYo"]),
    ),
    "Something-Something": (
        {
            "labels/train.json": '[\n{"id":"78687","label":"holding a potato","template":"Holding '
            '[something]","placeholders":["a potato"]},\n{"id":"42","label":"pen falling","template'
            '":"[Something] falling like a [rock]","placeholders":["pen"]}]',
            "labels/labels.json": '{"Something falling like a rock":"0","Holding something":"1"}',
            "20bn-something-something-v2/78687.webm": 100,
            "20bn-something-something-v2/42.webm": 200,
        },
        [(100, "Holding [something]"), (200, "[Something] falling like a [rock]")],
        ("placeholders", ['["a potato"]', '["pen"]']),
    ),
    "EPIC-Kitchens": (
        {
            "EPIC_100_train.csv": EPIC_HEADER + "P01_01_0,P01,P01_01,00:00:01.089,00:00:00.04,"
            "00:00:00.20,8,202,open door,open,3,door,3,['door'],[3]\nP01_01_1,P01,P01_01,,"
            "00:00:00.20,00:00:00.36,262,370,cut,cut,7,pan,114,\"['pan', 'tap']\",\"[114, 0]\"\n",
            "EPIC-KITCHENS/P01/videos/P01_01.MP4": 100,
        },
        [(101, 3), (105, 7)],
        ("noun_class", ["3", "114"]),
    ),
    "VGGSound": (
        {
            "vggsound.csv": "---g-f_I2yQ,1,people marching,test\n"
            '--0PQM4-hqg,30,"male speech, man speaking",train\n--0PQM4-hqg,160,waterfall,train\n',
            "video/--0PQM4-hqg_000030.mp4": 100,
            "video/--0PQM4-hqg_000160.mp4": 200,
        },
        [(100, "male speech, man speaking"), (200, "waterfall")],
        ("seconds", ["30", "160"]),
    ),
    "OpenVid": (
        {
            "OpenVid-1M.csv": "video,caption,aesthetic score,motion score,temporal consistency "
            'score,camera motion,frame,fps,seconds\n---_iRTHryQ_13_0to241.mp4,"A ""sign"", then '
            'rain.\n\nIt ends.",5.4,1.5,0.99,static,242,29.97,8.07\n',
            "video/---_iRTHryQ_13_0to241.mp4": 100,
        },
        [(100, None)],
        ("caption", ['A "sign", then rain.\n\nIt ends.']),
    ),
    "LLaVA-Video": (
        {
            "0_30_s_academic_v0_1/0_30_s_academic_v0_1_cap_processed.json": json.dumps(
                [
                    {"id": "028CE", "conversations": DIALOGUE, "data_source": "0_30_s"}
                    | {"video": "academic_source/Charades/028CE.mp4"}
                ],
                indent=4,
            ),
            "academic_source/Charades/028CE.mp4": 100,
        },
        [(100, None)],
        ("conversations", [json.dumps(DIALOGUE)]),
    ),
    "A Hugging Face folder": (
        {
            "my_dataset/train/metadata.csv": "file_name,text\nb.mp4,second\nmore/a.mp4,first\n",
            "my_dataset/test/metadata.csv": "file_name,text\nb.mp4,other\n",
            "my_dataset/train/more/a.mp4": 100,
            "my_dataset/train/b.mp4": 200,
            "my_dataset/test/b.mp4": 300,
        },
        [(200, None), (100, None)],
        ("text", ["second", "first"]),
    ),
    "A Hugging Face dataset": ({}, [(100, "dog"), (200, "cat")], ("text", ["woof", "miaow"])),
    "ActivityNet and other nested files": (
        {
            "activity_net.v1-3.min.json": '{"version": "1.3", "database": {"a": {"subset": '
            '"training", "annotations": [{"segment": [0.08, 0.2], "label": "Polo"}, {"segment": '
            '[0.2, 0.2], "label": "Polo"}, {"segment": [0.24, 0.9], "label": "Kayaking"}]}, "b": '
            '{"subset": "validation", "annotations": [{"segment": [0, 1], "label": "Polo"}]}}}',
            "videos/v_a.mp4": 100,
        },
        [(102, "Polo"), (106, "Kayaking")],
        ("label", ["Polo", "Kayaking"]),
    ),
}


def save_hugging_face_dataset():
    import datasets

    cells = [{"bytes": video(number), "path": None} for number in (100, 200)]
    table = datasets.Dataset.from_dict({"video": cells, "label": [0, 1], "text": ["woof", "miaow"]})
    table = table.cast_column("video", datasets.Video())
    table = table.cast_column("label", datasets.ClassLabel(names=["dog", "cat"]))
    datasets.DatasetDict(train=table, test=table.select([1])).save_to_disk("saved")


@pytest.fixture(scope="module")
def catalogs(tmp_path_factory):
    """The last one that each section makes."""
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("datasets"))
        for files, _, _ in LOOK_ALIKES.values():
            create(files)
        save_hugging_face_dataset()
        return {
            title: names["catalog"] for title, names in run_page("docs/datasets.md").after.items()
        }


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def first_catalog_of(title):
    create(LOOK_ALIKES[title][0])
    exec(next(block.code for block in blocks_of(PAGE) if block.heading == title), names := {})
    return names["catalog"]


@pytest.mark.parametrize("title", dict.fromkeys(block.heading for block in blocks_of(PAGE)))
def test_it_loads_packs_and_pre_encodes(catalogs, title):
    _, rows, (column, texts) = LOOK_ALIKES[title]
    catalog = catalogs[title]
    assert shown(catalog) == rows and catalog.column(column) == texts

    avdec.pack.run(catalog, "copies", num_workers=1)
    copies = avdec.Catalog("copies")
    assert shown(copies) == rows and copies.column(column) == texts
    assert copies.classes == catalog.classes

    avdec.preencode.run(catalog, "cache", nframes=2, dtype="uint8", num_workers=1)
    assert len(avdec.preencode.Dataset("cache")) == len(rows)


def test_something_something_takes_the_numbers_of_its_own_list(catalogs):
    in_sorted_order = first_catalog_of("Something-Something")
    as_published = catalogs["Something-Something"]
    assert (in_sorted_order.labels.tolist(), as_published.labels.tolist()) == ([0, 1], [1, 0])


def test_ucf101s_test_list_is_numbered_as_its_training_list():
    train = first_catalog_of("UCF101")
    create({"testlist01.txt": "YoYo/v_YoYo_g01_c01.avi\r\nArchery/v_Archery_g01_c01.avi\r\n"})
    test = avdec.Catalog("testlist01.txt", root="UCF-101", label="folder")
    assert (train.labels.tolist(), test.labels.tolist()) == ([0, 1], [1, 0])
