import pytest

from napari_synthseg import Click, InputError
from napari_synthseg.recipe import read_clicks, write_clicks

NAMES = ("pore", "SiC")


def read(tmp_path, text):
    (tmp_path / "c.csv").write_bytes(text.encode())
    return read_clicks(tmp_path / "c.csv", NAMES)


@pytest.mark.parametrize(
    "text",
    [
        "phase,label,z,y,x\npore,1,3,4,5\nSiC,2,6,7,8\n",
        "\ufeffPhase;Z;Y;X\r\npore;3;4,0;5\r\n;;;\r\nsic;6;7;8,2\r\n",
        "My clicks\n\nx\ty\tz\tphase\n5\t4\t3\t pore \n8\t7\t6\tSiC",
        'phase, z, y, x, note\n"pore", 3, 4, 5, "a, b"\nSiC, 6, 7, 8,\n',
        "index,axis-0,axis-1,axis-2,phase\n0,3.0,3.6,5.4,pore\n1,6.0,7.2,7.9,SiC\n",
    ],
)
def test_tables_as_people_save_them_give_the_same_clicks(tmp_path, text):
    assert read(tmp_path, text) == [Click("pore", 3, 4, 5), Click("SiC", 6, 7, 8)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("pore,1,2,3", "needs a header"),
        ("phase,y,x\nvoid,1,2", "line 2: the phase 'void' is not in the recipe"),
        ("phase,label,y,x\npore,2,1,2", "line 2: the label is 2, but 'pore' is phase 1"),
        ("phase,y,x\npore,1,2\npore,one,2", "line 3: y is 'one'"),
        ("phase,y,x\npore,1", "x is ''"),
        ("phase,y,x\npore,1,5,2", "4 cells"),
        ("phase;y;x\npore;1,234;2", "thousands or decimals"),
        ("phase,y,x,x\npore,1,2,3", "two columns called 'x'"),
    ],
)
def test_a_fault_names_its_line(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)


def test_names_stay_text_in_a_spreadsheet_and_read_back(tmp_path):
    names = ("=1+1", "γ′, coarse")  # noqa: RUF001
    clicks = [Click(names[0], 0, 1, 2), Click(names[1], 3, 4, 5)]
    write_clicks(tmp_path / "c.csv", clicks, names)
    assert "\n'=1+1," in (tmp_path / "c.csv").read_text(encoding="utf-8")
    assert read_clicks(tmp_path / "c.csv", names) == clicks
