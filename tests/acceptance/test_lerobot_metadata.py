"""An export beside the metadata of a real SO-101 dataset that LeRobot wrote."""

import json

import numpy as np
import pyarrow.parquet as pq
import pytest
from made_demos import made_demos
from zenrig.tools.demos.export_takes import Takes
from zenrig.tools.demos.lerobot import write_lerobot


@pytest.fixture(scope="module")
def metas(data, tmp_path_factory):
    """Ours and the real one, with the same camera and rate."""
    folder = tmp_path_factory.mktemp("export")
    like = {"cameras": ("top_phone",), "size": (640, 480), "rate_hz": 30, "depth": False}
    write_lerobot(Takes(made_demos(folder / "demos", 2, duration_s=0.1, **like)), folder)
    return folder / "meta", data / "lerobot" / "dataset_v3_meta" / "meta"


def test_info_differs_only_in_its_counts(metas):
    ours, real = (json.loads((meta / "info.json").read_text()) for meta in metas)
    assert ours == real | {"total_episodes": 2, "total_frames": 8, "splits": {"train": "0:2"}}


def test_the_statistics_have_the_same_keys_and_shapes(metas):
    ours, real = (
        {
            (key, name): np.shape(value)
            for key, stats in json.loads((meta / "stats.json").read_text()).items()
            for name, value in stats.items()
        }
        for meta in metas
    )
    assert ours == real


@pytest.mark.parametrize("file", ["tasks.parquet", "episodes/chunk-000/file-000.parquet"])
def test_the_tables_have_every_real_column_with_its_type(metas, file):
    ours, real = (pq.read_schema(meta / file) for meta in metas)
    assert [ours.field(name).type for name in real.names] == real.types


def test_pandas_is_told_the_same_index_of_tasks(metas):
    ours, real = (pq.read_schema(meta / "tasks.parquet").pandas_metadata for meta in metas)
    assert (ours["index_columns"], ours["columns"]) == (real["index_columns"], real["columns"])
