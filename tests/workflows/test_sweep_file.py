import re
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from faceage_dist.errors import InputError
from faceage_dist.settings import setting_names
from faceage_dist.workflows.sweep_file import Sweep, cells_of, read_sweep

PROJECT = Path(__file__).parents[2]
DOCUMENTED = re.findall(r"```toml\n(.*?)```", (PROJECT / "docs" / "sweeps.md").read_text(), re.DOTALL)[0]


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("sweeps") / "sweep.toml"

    def read(text):
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_sweep(path)

    return read


def test_the_examples_have_their_cells():
    counts = {path.stem: len(cells_of(read_sweep(path))) for path in (PROJECT / "examples").glob("*.toml")}
    assert counts == {"localisation": 5, "ablation": 14, "strengths": 9, "gp-search": 24, "estimators": 4}


def test_cells_combine_names_grid_and_draws_and_pool_their_seeds(read):
    cells = cells_of(read(DOCUMENTED))
    assert (len({cell.settings for cell in cells}), len({cell.name for cell in cells})) == (32, 16)
    assert all((cell.settings.gp.generations == 0) == cell.name.startswith("GP off") for cell in cells)
    assert {cell.settings.preset for cell in cells} == {"fast"}
    assert read("\ufeff" + DOCUMENTED.replace("\n", "\r\n")) == read(DOCUMENTED)


def test_draws_fill_their_range_and_more_draws_keep_the_earlier_ones(read):
    space = "[random]\ngp.max_depth = {low = 2, high = 4}\nshape_strength = {low = 0.01, high = 1.0, log = true}"
    few, many = (cells_of(read(f"draws = {draws}\n{space}")) for draws in (5, 100))
    assert few == many[:5]
    assert {cell.settings.gp.max_depth for cell in many} == {2, 3, 4}
    assert 35 < sum(cell.settings.shape_strength < 0.1 for cell in many) < 65


def test_the_database_is_relative_to_the_file(tmp_path):
    for text, expected in [("'data\\faces.zarr'", str(tmp_path / "data" / "faces.zarr")), ("'s3://b/db'", "s3://b/db")]:
        (tmp_path / "sweep.toml").write_text(f"db = {text}")
        assert read_sweep(tmp_path / "sweep.toml").db == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[grid]\ngp.generation = [1]", "did you mean 'gp.generations'"),
        ("[grid]\nmethod = ['evolve']", "did you mean 'evolved'"),
        ("[gird]\nseed = [1]", "did you mean 'grid'"),
        ("seeds = [1, 2]", "did you mean 'grid.seed'"),
        ("[pairs]\nsamples = 3", "did you mean 'pairs.sample'"),
        ("[cells.a]\nwrap = 'rbf'", "did you mean 'warp'"),
        ("[cells.a]\ngp = {}", "gp is an empty table"),
        ("[random]\nseed = {low = 1, hihg = 2}", "did you mean 'random.seed.high'"),
        ("[random]\nseed = {low = 0, high = 2, log = true}", "above 0 with log"),
        ("[random]\nshape_strength = {low = 0, high = 2}", "write 0.0 and 2.0"),
        ("[grid]\nshape_strength = [1, 9]", "shape_strength = 9"),
        ("[grid]\nseed = []", "one or more"),
        ("[grid]\nseed = [1]\n[random]\nseed = [2]", "seed is varied in two"),
        ("[cells.unchanged]", "baseline"),
        ("# to do", "is empty"),
        ("folds = 5", "no effect"),
        ("task = 'estimation'\n[grid]\nwarp = ['rbf']", "no effect on estimation"),
        ("draws = 3", "needs a [random] table"),
        ("draws = 1_000_000_000\n[random]\nseed = [1]", "the limit is 1,000"),
        ('db = "data\\faces.zarr"', "backslash"),
        ("[grid]\nmethod = evolved", "line 2"),
        ("a = " + "[" * 5000, "not valid TOML"),
        ("db = 'x'".encode("utf-16"), "UTF-8"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_wrong_file_is_refused_with_its_name_and_the_cause(read, text, message):
    with pytest.raises(InputError, match=rf"sweep\.toml.*{re.escape(message)}"):
        read(text)


KEYS = st.sampled_from([*Sweep.model_fields, *setting_names(), "low", "high", "log", "gp", "sample", '""'])
VALUES = st.recursive(
    st.sampled_from(["0", "-1", "3", "0.5", "nan", "inf", "1e308", "9" * 30, "true", "''", "'evolved'", "2020-01-01"]),
    lambda inner: (
        st.lists(inner, max_size=3).map(lambda values: f"[{', '.join(values)}]")
        | st.dictionaries(KEYS, inner, max_size=3).map(lambda table: f"{{{', '.join(map('='.join, table.items()))}}}")
        | st.tuples(inner, inner).map(lambda ends: "{{low = {}, high = {}}}".format(*ends))
    ),
    max_leaves=4,
)


@settings(max_examples=200)
@given(st.sampled_from(["", "[grid]", "[random]", "[settings]", "[cells]", "[cells.a]", "[pairs]"]), KEYS, VALUES)
def test_any_file_gives_cells_or_a_refusal(read, table, key, value):
    with suppress(InputError):
        assert cells_of(read(f"{table}\n{key} = {value}"))
