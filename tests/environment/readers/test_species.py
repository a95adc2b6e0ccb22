import pandas as pd
import pytest

import airswarm
from airswarm import InputError
from airswarm.environment.readers import read_readings
from airswarm.environment.species import species_in


def units(table):
    return {name: (table[name][0], species.unit) for name, species in species_in(table).items()}


@pytest.mark.parametrize(
    ("header", "options", "expected"),
    [
        ("Benzene (ppb)", {}, {"benzene": (5, "ppb")}),
        ("N2O_ppm", {}, {"n2o": (5, "ppm")}),
        ("CH3Br [pptv]", {}, {"ch3br": (5, "ppt")}),
        ("Isoprene (mg/m3)", {}, {"isoprene": (5, "mg/m³")}),
        ("Conc. (#/cm3)", {}, {"pnc": (5, "1/cm³")}),
        ("LDSA (µm²/cm³)", {"columns": "ldsa=LDSA"}, {"ldsa": (5, "µm²/cm³")}),
        ("Rn", {"columns": "radon=Rn", "units": "radon=Bq/m3"}, {"radon": (5, "Bq/m3")}),
        ("PM10 (#/L)", {"columns": "coarse=PM10"}, {"coarse": (5, "1/L")}),
    ],
)
@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
def test_other_species_keep_their_unit_and_read_back(write, tmp_path, header, options, expected, suffix):
    table = airswarm.read(write(f"time,{header}\n2024-01-01,5\n"), tmp_path / f"tidy{suffix}", **options)
    assert units(table) == units(airswarm.read(tmp_path / f"tidy{suffix}")) == expected


def test_a_species_of_ones_own_among_parameters(read):
    text = "time,parameter,value,unit\n2024-01-01,Xylene,3,ppb\n2024-01-01,PM10,4,ug/m3\n"
    assert units(read(text, columns="xylene=Xylene").table) == {"pm10": (4, "µg/m³"), "xylene": (3, "ppb")}


def test_files_agree_on_one_unit_or_are_refused(write):
    first = write("time,benzene (ppb)\n2024-01-01,5\n", "a.csv")
    table = read_readings([first, write("time,benzene (ppm)\n2024-01-02,0.007\n", "b.csv")]).table
    assert table["benzene"].tolist() == [5, 7]
    with pytest.raises(InputError, match=r"benzene in ppb and b.csv in µg/m³"):
        read_readings([first, write("time,benzene (ug/m3)\n2024-01-02,7\n", "b.csv")])


def test_a_doubt_about_a_further_species_stops_only_a_file_with_nothing_else(read):
    reading = read("time,pm25,nh3,pm1_a,pm1_b\n2024-01-01,5,1,2,3\n")
    assert list(reading.table)[5:] == ["pm25"]
    assert sum(note.startswith(("Left out nh3", "Left out pm1")) for note in reading.notes) == 2
    with pytest.raises(InputError, match=r"'nh3' has no unit.*--units nh3="):
        read("time,nh3\n2024-01-01,1\n")


def test_a_misspelt_name_is_not_a_new_species(read):
    with pytest.raises(InputError, match="Did you mean 'pm25'"):
        read("time,dust\n2024-01-01,1\n", columns="pm255=dust")


def test_a_column_integral_is_not_a_mole_fraction(read):
    with pytest.raises(InputError, match="'ppm·m' is not a unit of ch4"):
        read("time,CH4 (ppm-m)\n2024-01-01,100\n")


def test_methane_under_the_tidy_names_is_told_from_its_background(read):
    text = "time,device,lat,lon,height_m,ch4,speed (m/s)\n2024-01-01,a,30,120,2,{},4\n"
    assert units(read(text.format(2)).table) == {"ch4": (pytest.approx(1311.5, rel=1e-4), "µg/m³")}
    assert read(text.format(1311)).table["ch4"][0] == 1311


def test_real_releases_read_whole(data):
    for folder in (data / "releases").iterdir():
        for path in [path for path in sorted(folder.glob("*.csv")) if path.stem != "truth"][:2]:
            raw, table = pd.read_csv(path), read_readings(path).table
            gas = next(name for name in raw if name.startswith(("ch4", "so2")))
            size = {"ch4_ppm": 655.74, "ch4_ppb": 0.65574}.get(gas, 1)
            assert table[gas[:3]].sum() == pytest.approx(raw[gas].sum() * size, rel=1e-4)
            assert all(table[name].count() == raw[name].count() for name in raw if name != gas)
