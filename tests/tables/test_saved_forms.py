"""One table, saved in the ways that people save it, gives one result."""

import gzip
import io

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from cldssm_service.tables import TableOptions, read_table

TIMES = pd.date_range("2024-01-12 21:00", periods=40, freq="h", unit="us")
CLEAN = pd.DataFrame({"when": TIMES, "load": 987.25 + 10.5 * np.arange(40), "Température °C": np.arange(40) / 4 - 3})


def text(**options):
    return CLEAN.to_csv(index=False, **options)


def spelled(pattern):
    return CLEAN.assign(when=TIMES.strftime(pattern)).to_csv(index=False)


def numbers(spell, sep=";"):
    return CLEAN.assign(load=CLEAN["load"].map(spell)).to_csv(index=False, sep=sep)


def workbook(**options):
    file = io.BytesIO()
    with pd.ExcelWriter(file) as book:
        pd.DataFrame({"Exported": ["2024-02-01"]}).to_excel(book, sheet_name="About", index=False)
        CLEAN.to_excel(book, sheet_name="Data", index=False, **options)
    return file.getvalue()


HEADER, BODY = text().split("\n", 1)
SWAP = str.maketrans(",.", ".,")
FORMS = {
    "plain": text(),
    "windows": text(lineterminator="\r\n").encode("utf-8-sig"),
    "old mac": text(lineterminator="\r"),
    "cp1252": text().encode("cp1252"),
    "unicode text": text(sep="\t").encode("utf-16"),
    "semicolons": text(sep=";", decimal=","),
    "pipes": text(sep="|"),
    "quoted, with decimal commas": text(decimal=",", quoting=1),
    "spaces after commas": text(quoting=1).replace(",", ", "),
    "aligned columns": CLEAN.assign(when=TIMES.strftime("%Y-%m-%dT%H:%M"))
    .to_csv(index=False, sep=" ")
    .replace(" ", "   "),
    "trailing separators": text().replace("\n", ",\n") + ",,,\n,,,\n",
    "pandas index": CLEAN.to_csv(),
    "titles": "sep=,\nMeter report, 2024\n2024-02-01,,\nSite,Berlin,3\n\n" + text(),
    "units": f"{HEADER}\n,kW,°C\n{BODY}",
    "footer": text() + "\nTotal,47680,75\nSource: the meter, (c) 2024\n",
    "totals under the first time": text() + f"{TIMES[0]},{CLEAN['load'].sum()},75\n",
    "blank lines": text(lineterminator="\n\n"),
    "thousands commas": numbers("{:,.2f}".format, sep=","),
    "thousands points": numbers(lambda x: f"{x:,.2f}".translate(SWAP)),
    "thousands spaces": numbers(lambda x: f"{x:,.2f}".replace(",", "\u202f")),
    "currency": numbers("${:,.2f}".format),
    "unit": numbers("{} kW".format),
    "exponent": numbers("{:.8E}".format),
    "typographic minus": text().replace(",-", ",\u2212"),
    "unix seconds": CLEAN.assign(when=TIMES.asi8 // 10**6).to_csv(index=False),
    "unix milliseconds": CLEAN.assign(when=TIMES.asi8 // 10**3).to_csv(index=False),
    "day numbers": CLEAN.assign(when=(TIMES.asi8 / 86_400e6 + 25_569).round(8)).to_csv(index=False),
    "offsets": CLEAN.assign(when=TIMES.tz_localize("UTC").tz_convert("Asia/Kolkata")).to_csv(index=False),
    "zone's name": CLEAN.assign(when=(TIMES + pd.Timedelta("1h")).strftime("%d.%m.%Y %H:%M CET")).to_csv(index=False),
    "midnight left out": text().replace(" 00:00:00", ""),
    "date and clock": CLEAN.assign(when=TIMES.date, clock=TIMES.time).to_csv(index=False),
    "date and hour": CLEAN.assign(when=TIMES.date, hour=TIMES.hour).to_csv(index=False),
    "hours 1 to 24": spelled("%Y-%m-%d %H:%M").replace("13 00:00", "12 24:00"),
    "year to hour": CLEAN.drop(columns="when").assign(year=2024, month=1, day=TIMES.day, hour=TIMES.hour).to_csv(),
    "gzip": gzip.compress(text().encode()),
    "parquet": CLEAN.set_index("when").to_parquet(),
    "excel": workbook(),
    "excel, off the corner": workbook(startrow=2, startcol=1),
    "json lines": CLEAN.to_json(orient="records", lines=True, date_format="iso"),
    "json array": CLEAN.to_json(orient="records", date_format="iso", indent=2),
} | {
    pattern: spelled(pattern)
    for pattern in (
        "%d/%m/%Y %H:%M",
        "%m/%d/%Y %I:%M:%S %p",
        "%m/%d/%y %H:%M",
        "%d.%m.%Y %H.%M.%S",
        "%Y/%m/%d %H:%M:%S.000",
        "%d-%b-%y %H:%M",
        "%A, %B %d, %Y %I %p",
        "%a, %d %b %Y %H:%M:%S GMT",
        "%Y%m%d:%H%M",
        "%Y%m%d%H",
        "%Y%m%d%H%M%S",
    )
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_clean_table(form):
    content = FORMS[form]
    table = read_table(content if isinstance(content, bytes) else content.encode(), TableOptions())
    frame = table.frames[None]
    assert (table.targets, table.step, table.rejected) == (["load", "Température °C"], "PT1H", [])
    assert frame["time"].astype("int64").tolist() == TIMES.asi8.tolist()
    assert_allclose(frame[table.targets], CLEAN[table.targets])
