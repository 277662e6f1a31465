"""Curves and traces as people, simulators and spreadsheets save them."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gym_ehsr import EHSRTask
from radio_gym.data import read_curve

HEADER = "pin_dbm,eff_percent\n"
BANDS = "freq_mhz,pin_dbm,eff_percent\n"
OURS = "915,-20,6\n915,-10,27\n915,0,49\n"
SAME_CURVE = {
    "a glitch at another frequency": BANDS + "880,-20,4\n880,0,131\n880,#DIV/0!\n880,1,2,3\n" + OURS,
    "a repeated level": HEADER + "-20,5.9\n-10,27\n0,49\n-20,6.1\n",
    "repeated sweeps": "trial," + HEADER + "1,-20,5.9\n1,-10,27\n1,0,48\n2,-20,6.1\n2,-10,27\n2,0,50\n",
    "a column a frequency": "Pin dBm,Eff 868 MHz %,eff_915MHz (%),Eff 2.45 GHz (%)\n-20,1,6,\n-10,5,27,9\n0,9,49,2\n",
    "merged cells": "868 MHz,,915 MHz,\nPin dBm,PCE %,Pin dBm,PCE %\n-21,1,-20,6\n-11,5,-10,27\n,,0,49\n",
    "a part a frequency": f"868 MHz\n{HEADER}-20,1\n-10,5\n\n915 MHz\n{HEADER}-20,6\n-10,27\n0,49\n",
    "a header on each page": f"{HEADER}-20,6\n-10,27\n{HEADER}0,49\n",
    "spaces": "pin_dbm   pce_percent\n-20   6\n-10   27.0\n0   49\n",
    "a simulator": "% Efficiency by input power\n% Input power (dBm) Efficiency (%)\n-2D+01 6\n-1.0E+01 27\n0 49\n",
    "a row of units": "Pin PCE\ndBm %\n--- ---\n-20 6\n-10 27\n0 49\n",
    "units in cells": "Input,Efficiency\n(20) dBm,6 %\n10- dBm,27 %\n0 dBm,49 %\n",
    "the same input twice": "pin_dbm,pin_mw,eff_percent\n-20,0.01,6\n-10,0.1,27\n0,1,49\n",
    "totals and a footer": HEADER + "-20,6\n-10,27\n0,49\nAverage,27.3\nSource:,our lab\n",
    "a bare sum": HEADER + "-20,6\n-10,27\n0,49\n-30,82\n",
    "thousands": "input_nw;output_nw\n10.000,0;600\n100 000;27 000\n1.000.000,0;490000\n",
}
LOADS = "load_ohm,pin_dbm,eff_percent\n"
SEVERAL_CURVES = {
    "load_ohm=4700": LOADS + "1000,-20,4\n1000,-10,22\n4700,-20,7\n4.7e3,-10,31\n",
    "Load_Ohm = 4.7e3": LOADS + "1000,-20.1,4\n4700,-20,7\n1000,-10.1,22\n4700,-10,31\n",
    "diode=b,load_ohm=1": "diode,"
    + LOADS
    + "".join(
        f"{diode},{load},-20,{low}\n{diode},{load},-10,{high}\n"
        for diode, load, low, high in [("a", 1, 1, 2), ("a", 2, 3, 14), ("b", 1, 7, 31), ("b", 2, 12, 45)]
    ),
    "Eff_4k7 (%)": "pin_dbm,Eff_1k (%),Eff_4k7 (%)\n-20,4,7\n-10,22,31\n",
    "part=2": f"Load 1k\n{HEADER}-20,4\n-10,22\nLoad 4k7\n{HEADER}-20,7\n-10,31\n",
    "mean": HEADER + "-20,4\n-10,22\n-20,10\n-10,40\n",
}
GAINS_DB = np.array([[-41.2, -88.2, -46.6], [-39.4, -88.6, -46.4], [-40.3, -86.9, -46.2], [-41.8, -84.1, -47.1]])


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    def save(text, encoding="utf-8"):
        path = tmp_path_factory.mktemp("text") / "data.csv"
        path.write_bytes(text.encode(encoding))
        return path

    return save


def percent(path, carrier_hz=914e6, curve=None):
    found = read_curve(path, carrier_hz, curve)
    assert found.input_w == pytest.approx([1e-5, 1e-4, 1e-3][: len(found.input_w)])
    return 100 * found.output_w / found.input_w


def played_db(channels, **arguments):
    """The gains of the test split, which is the last slot."""
    task = EHSRTask(channels=channels, horizon=1, split="test", **arguments)
    links = task.start(np.arange(1)).scene.links
    return 10 * np.log10(np.ravel([links.gain_sb, links.gain_pb, links.gain_ps]))


def table(header, rows):
    return "\n".join([header, *(",".join(map(str, row)) for row in rows)]) + "\n"


@pytest.mark.parametrize("kind", SAME_CURVE)
def test_each_kind_of_curve(kind, saved):
    assert percent(saved(SAME_CURVE[kind])) == pytest.approx([6, 27, 49])


@pytest.mark.parametrize("choice", SEVERAL_CURVES)
def test_several_curves_are_listed_and_one_is_chosen(choice, saved):
    with pytest.raises(ValueError, match="harvester_curve") as error:
        percent(path := saved(SEVERAL_CURVES[choice]))
    assert choice.split()[0].lower() in str(error.value).lower()
    assert percent(path, curve=choice) == pytest.approx([7, 31])


@pytest.mark.parametrize(
    ("text", "carrier_hz", "message"),
    [
        (BANDS + "800,-20,1\n800,-10,5\n" + OURS, 915, "did you mean 915e6"),
        (BANDS + "5700,-20,1\n5700,-10,6\n5800,-20,7\n5800,-10,29\n", 914e6, "only at 5700, 5800 MHz"),
        (BANDS + OURS, 868e6, "only at 915 MHz"),
        ("A rectenna at 2.45 GHz\n" + HEADER + "-20,6\n-10,27\n", 914e6, "only at 2450 MHz"),
        ("freq_mhz,pin_dbm,eff\n880,-20,13\n915,-20,0.06\n915,-10,0.27\n", 914e6, "must name one unit"),
    ],
)
def test_no_band_or_unit_is_guessed(text, carrier_hz, message, saved):
    with pytest.raises(ValueError, match=message):
        percent(saved(text), carrier_hz)


@st.composite
def saved_again(draw, header, rows):
    """The same table in another hand."""
    delimiter = draw(st.sampled_from([",", ";", "\t", "|", "   "]))
    case, order = draw(st.sampled_from([str, str.upper, str.title])), draw(st.permutations(range(len(header))))
    mark = "." if delimiter == "," else draw(st.sampled_from(".,"))
    cells = [list(map(case, header)), *([str(value).replace(".", mark) for value in row] for row in rows)]
    quote, end = draw(st.sampled_from(["", '"'])), draw(st.sampled_from(["", delimiter]))
    lines = [delimiter.join(quote + row[at] + quote for at in order) + end for row in cells]
    lines.insert(draw(st.integers(0, len(lines))), draw(st.sampled_from(["", " ", 2 * delimiter, "# checked"])))
    title = draw(st.sampled_from([[], ["Efficiency, input power and gains"], ["```csv"], [f"Run{delimiter}3", ""]]))
    text = draw(st.sampled_from(["\n", "\r\n", "\r"])).join(title + lines)
    return text, draw(st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]))


@settings(max_examples=80)
@given(saved_again(BANDS.strip().split(","), [(880, 0, 131), (915, -20, 6.5), (915, -10, 27), (915, -20, 6.3)]))
def test_a_curve_saved_again_reads_the_same(saved, text):
    assert percent(saved(*text)) == pytest.approx([6.4, 27])


@settings(max_examples=60)
@given(
    saved_again(
        ["slot", "gain_sb_db", "gain_pb_db", "gain_ps_db"],
        [*([slot, *row] for slot, row in enumerate(GAINS_DB)), ["Total", *GAINS_DB.sum(0).round(1)]],
    )
)
def test_a_trace_saved_again_reads_the_same(saved, text):
    assert played_db(saved(*text)) == pytest.approx(GAINS_DB[-1])


@pytest.mark.parametrize(("label", "values"), [("Total", np.sum), ("Summe", np.sum), ("", np.sum), ("Mean", np.mean)])
def test_a_row_of_totals_is_no_slot(label, values, saved):
    rows = [*enumerate(GAINS_DB), (label, values(GAINS_DB, axis=0).round(2))]
    path = saved(table("slot,gain_sb_db,gain_pb_db,gain_ps_db", [[slot, *row] for slot, row in rows]))
    assert played_db(path) == pytest.approx(GAINS_DB[-1])
    assert EHSRTask(channels=path, horizon=1).readings["channels"]["lines_left_out"] == [6]


def test_a_last_row_with_a_strange_label_is_named(saved):
    rows = [*([slot, *row] for slot, row in enumerate(GAINS_DB)), ["Mittel", -41, -87, -46]]
    with pytest.raises(ValueError, match="line 6: 'Mittel'"):
        played_db(saved(table("slot,gain_sb_db,gain_pb_db,gain_ps_db", rows)))


def test_a_power_is_not_taken_for_a_gain(saved, tmp_path):
    np.savez(tmp_path / "trace.npz", rssi_dbm=GAINS_DB + 20)
    for channels, scale in [
        (saved(table("rssi_sb_dbm,rssi_pb_dbm,rssi_ps_dbm", GAINS_DB + 20)), None),
        (saved(table("rssi_sb_dbm,rssi_pb_dbm,rssi_ps_dbm", GAINS_DB + 20)), "db"),
        (saved(table("rssi_sb,rssi_pb,rssi_ps", GAINS_DB + 20)), "db"),
        (saved(table("sb (µW),pb (µW),ps (µW)", 10 ** (GAINS_DB / 10 + 5))), None),
        (saved(table("sb_dbw,gain_pb_db,ps_dbm", GAINS_DB + np.array([-10, 0, 20]))), None),
        (tmp_path / "trace.npz", "db"),
    ]:
        with pytest.raises(ValueError, match=r"received power, not gain.*sent_power_dbm"):
            played_db(channels, channel_scale=scale)
        assert played_db(channels, channel_scale=scale, sent_power_dbm=20) == pytest.approx(GAINS_DB[-1])
    sent = [10, 30, 20]
    assert played_db(GAINS_DB + sent, channel_scale="db", sent_power_dbm=sent) == pytest.approx(GAINS_DB[-1])


def test_losses_and_amplitudes(saved):
    assert played_db(saved(table("loss_sb_db,loss_pb_db,loss_ps_db", -GAINS_DB))) == pytest.approx(GAINS_DB[-1])
    with pytest.raises(ValueError, match="'mag_sb' names an amplitude"):
        played_db(saved(table("mag_sb,mag_pb,mag_ps", 10 ** (GAINS_DB / 20))))
    with pytest.raises(ValueError, match="is in dB"):
        played_db(saved(table("gain_sb_db,gain_pb_db,gain_ps_db", GAINS_DB)), sent_power_dbm=20)
