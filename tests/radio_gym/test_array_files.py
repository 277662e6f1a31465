"""Arrays as people save them: each is read rightly, or the error asks what is in doubt."""

import struct
import subprocess
import sys
import zipfile
import zlib

import gymnasium as gym
import h5py
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matlab_files import Structs, save_v5, save_v73

import gym_ehsr
import gym_iscpt
from radio_gym.data import read_array, read_channels, survey
from radio_gym.data.variables import MAX_ARRAYS, MAX_DEPTH

SCENES, TRACES = gym_iscpt.ISCPTTask.channel_layout, gym_ehsr.EHSRTask.channel_layout
both_versions = pytest.mark.parametrize("save", [save_v5, save_v73])


def noise(*shape, seed=0):
    return 1e-4 * np.random.default_rng(seed).normal(size=(*shape, 2)) @ [1, 1j]


def sizes(path, **arguments):
    return gym_iscpt.ISCPTTask(channels=path, **arguments).readings["channels"]["sizes"]


def save_hdf5(path, variables):
    with h5py.File(path, "w") as file:
        file.update(variables)


def stored(folder, array, container, save):
    """The file, and the name of the array in it."""
    if container == "npy":
        np.save(folder / "h.npy", array)
        return folder / "h.npy", None
    if container in ("npz", "npz parts", "h5"):
        variables = {"h_re": array.real, "h_im": array.imag} if container == "npz parts" else {"h": array}
        path = folder / f"h.{container.split()[0]}"
        save_hdf5(path, variables) if container == "h5" else np.savez(path, **variables)
        return path, None
    variables, name = {
        "top": ({"H": array, "fc": 3e9, "note": "text"}, None),
        "parts": ({"s": {"imagH": array.imag, "realH": array.real}}, None),
        "named parts": ({"I": array.real, "Q": array.imag}, "I + 1j*Q"),
        "struct": ({"a": {"b": {"H": array}, "other": 2 * array}}, "a.b.H"),
        "cell": ({"c": [2 * array, [array]]}, "c{2}{1}"),
        "cells": ({"sim": [{"user": [{"h": row} for row in array]}]}, "sim{1}.user{:}.h"),
        "structs": ({"run": Structs({"h": row, "t": 1.0} for row in array)}, "run(j).h"),
    }[container]
    save(folder / "h.mat", variables)
    return folder / "h.mat", name


@settings(max_examples=150)
@given(st.data())
def test_every_layout_and_order_gives_back_the_same_channels(tmp_path_factory, data):
    layout = data.draw(st.sampled_from([SCENES, TRACES]))
    axes = data.draw(st.sampled_from(layout.axes))
    lengths = {"samples": 11, "users": 11, "slots": 7, "devices": 2, "antennas": 5, "links": 3}
    truth = noise(*[lengths[axis] for axis in axes], seed=data.draw(st.integers(0, 9)))
    array, names, expected = truth, list(axes), truth
    further = data.draw(st.sampled_from([None, "subcarriers=1", "subcarriers=all", "subcarriers=1:3"]))
    if further:
        array, names = truth[..., None] * [2, 1, 3, 4], [*names, further]
        folded = {"1": array[..., 1], "all": np.moveaxis(array, -1, 1), "1:3": np.moveaxis(array[..., 1:3], -1, 1)}
        expected = folded[further.partition("=")[2]]
    containers = ["array", "npy", "npz", "h5", "top", "struct", "cell"]
    if data.draw(st.booleans()):
        array, names = np.stack([array.real, array.imag], -1), [*names, "re_im"]
    else:
        containers += ["npz parts", "parts", "named parts"]
    order = data.draw(st.permutations(range(array.ndim)))
    array, names = array.transpose(order), [names[at] for at in order]
    if (unit_axis := data.draw(st.none() | st.integers(0, array.ndim - 1))) is not None:
        array = np.expand_dims(array, unit_axis)  # which need not be named
    array = np.array(array, order=data.draw(st.sampled_from("CF")))
    container = data.draw(st.sampled_from(containers + ["cells", "structs"] * (len(array) > 1)))
    save = data.draw(st.sampled_from([save_v5, save_v73]))
    source = (array, None) if container == "array" else stored(tmp_path_factory.mktemp("h"), array, container, save)
    assert np.array_equal(read_channels(source[0], layout, source[1], ",".join(names)).array, expected)


@settings(max_examples=60)
@given(st.permutations(range(3)), st.integers(1, 6), st.integers(1, 4), st.integers(5, 40), st.booleans())
def test_a_matlab_file_is_read_rightly_or_refused(tmp_path_factory, order, devices, more, samples, tell_devices):
    truth, path = noise(samples, devices, devices + more), tmp_path_factory.mktemp("h") / "h.mat"
    save_v5(path, {"H": truth.transpose(order)})
    for stated in ({}, {"antennas": devices + more}):
        try:
            found = read_channels(path, SCENES, sizes=stated | ({"devices": devices} if tell_devices else {})).array
        except ValueError as error:
            assert "channel_axes" in str(error) and f"({samples} samples, {devices} devices" in str(error)
        else:
            assert np.array_equal(found, truth)


@both_versions
@pytest.mark.parametrize(
    ("shape", "right", "antennas"),
    [
        ((3, 8, 60), "'devices,antennas,samples' (60 samples, 3 devices, 8 antennas)", 8),
        ((32, 10), "'antennas,users' (10 users, 32 antennas)", 32),
        ((20, 1, 3, 8), "'samples,_,devices,antennas' (20 samples, 3 devices, 8 antennas)", 8),
    ],
)
def test_a_matlab_file_asks_for_its_axes_unless_the_sizes_settle_them(save, shape, right, antennas, tmp_path):
    save(path := tmp_path / "h.mat", {"campaign": {"H": noise(*shape), "places": np.ones((9, 3))}})
    with pytest.raises(ValueError, match=r"channel_axes.*'campaign\.H'") as error:
        sizes(path)
    assert right in str(error.value)
    settled = sizes(path, num_antennas=antennas)
    assert settled == sizes(path, channel_axes=right.split("'")[1])
    assert ", ".join(f"{size} {axis}" for axis, size in settled.items()) in right


@pytest.mark.parametrize(("shape", "stated"), [((2, 2, 40), {}), ((8, 4, 100), {"num_devices": 8})])
def test_the_models_limits_do_not_turn_samples_into_antennas(shape, stated, tmp_path):
    save_v5(tmp_path / "h.mat", {"H": noise(*shape)})
    with pytest.raises(ValueError, match="name the axes"):
        sizes(tmp_path / "h.mat", **stated)


@both_versions
def test_cells_are_listed_and_each_can_be_named(save, tmp_path):
    save(path := tmp_path / "pools.mat", {"sets": [noise(30, 8), noise(30, 16)]})
    with pytest.raises(ValueError, match=r"'sets\{1\}' \(30, 8\), 'sets\{2\}' \(30, 16\)"):
        sizes(path)
    assert sizes(path, channel_variable="sets{2}", num_antennas=16) == {"users": 30, "antennas": 16}
    save(path, {"sim": [{"user": [{"channel": each} for each in noise(30, 1, 16, 4)]}]})
    with pytest.raises(ValueError, match=r"sim\{1\}\.user\{j\}\.channel.*30 arrays of \(1, 16, 4\).*subcarriers=0"):
        sizes(path, num_antennas=16)


def test_folded_subcarriers_stay_with_their_user_and_their_episode():
    coded = 1e-6 * (1 + np.arange(20)[:, None, None] + 1j * np.arange(4) + np.zeros((8, 1)))
    seen = []
    for split in ("train", "test"):
        task = gym_iscpt.ISCPTTask(channels=coded, channel_axes="users,antennas,subcarriers=all", split=split)
        first = (1e6 * task.start(np.arange(100)).scene.channels[..., 0]).round()
        assert np.ptp(first.imag, axis=1).max() == 0 and set(first.imag.flat) == {0, 1, 2, 3}
        seen.append(set(first.real.flat))
    assert (len(seen[0]), len(seen[1]), seen[0] & seen[1]) == (12, 4, set())


@pytest.mark.parametrize(
    ("env_id", "arguments", "message"),
    [
        ("ISCPT-v0", {"channels": noise(1, 3, 16)}, 'one scene, which serves only split="test"'),
        ("ISCPT-v0", {"channels": noise(50, 1, 16, 64)}, "name the axes"),
        ("ISCPT-v0", {"channels": noise(9, 8, 2).real}, "'re_im'"),
        ("ISCPT-v0", {"channels": noise(30, 8, 4), "channel_axes": "users,antennas,tone=4"}, "from 0 to 3"),
        ("ISCPT-v0", {"channels": noise(30, 8, 4), "channel_axes": "users,antennas,tone"}, "'tone', of length 4"),
        ("ISCPT-v0", {"channels": noise(30, 8), "channel_axes": "users,users"}, "once"),
        ("EHSR-v0", {"channels": np.full((600, 5), 1e-5)}, "5 links, and 3 are needed"),
        ("EHSR-v0", {"channels": np.full((5, 600), 1e-5)}, "5 links, and 3 are needed"),
    ],
)
def test_the_message_names_the_cause(env_id, arguments, message):
    with pytest.raises(ValueError, match=message):
        gym.make(env_id, **arguments)


@pytest.mark.parametrize("order", ["C", "F"])
def test_a_survey_in_small_pieces_equals_one_of_the_whole(order, monkeypatch):
    monkeypatch.setattr(survey, "_SCAN_BYTES", 100)
    monkeypatch.setattr(survey, "_ROWS_AT_ONCE", 7)
    array = np.array(noise(30, 3, 9), order=order)
    whole = np.exp(np.log(np.mean(abs(array) ** 2, axis=-1)).mean())
    assert survey.survey(lambda: array).typical_power == pytest.approx(whole)
    array[4, 2], array[17, 0, 8] = 0, np.inf
    assert survey.survey(lambda: array).listed_bad() == "4, 17"


def v5_cell(shape, inner=b"", declared=None):
    body = struct.pack("<4I2I2i2I", 6, 8, 1, 0, 5, 8, *shape, 0x10001, ord("c"))
    return struct.pack("<2I", 14, declared or len(body) + len(inner)) + body + inner


def write_v5(path, *variables):
    packed = [struct.pack("<2I", 15, len(each)) + each for each in map(zlib.compress, variables)]
    path.write_bytes(b"MATLAB 5.0".ljust(124) + b"\0\1IM" + b"".join(packed))


@pytest.mark.skipif(sys.platform != "linux", reason="the caps are Linux's")
def test_files_past_a_limit_are_refused_under_a_cap_on_memory_and_time(tmp_path):
    depth, size = 100_000, len(v5_cell((1, 1)))  # deep enough to overflow the stack of a reader that went on
    write_v5(tmp_path / "deep.mat", b"".join(v5_cell((1, 1), declared=size * (depth - at) - 8) for at in range(depth)))
    write_v5(tmp_path / "cells.mat", v5_cell((50_000, 50_000)))
    write_v5(tmp_path / "large.mat", v5_cell((1, 1), declared=2**32 - 8))
    nest = noise(2, 2)
    for _ in range(MAX_DEPTH + 1):
        nest = {"inner": nest}
    save_v73(tmp_path / "deep73.mat", {"nest": nest})
    for name, dtype in (("large73.mat", complex), ("cells73.mat", h5py.ref_dtype)):
        with h5py.File(tmp_path / name, "w") as file:
            file.create_dataset("H", (10**6, 10**5), dtype, chunks=(10, 10))
    with h5py.File(tmp_path / "loop.mat", "w") as file:
        cell = file.create_dataset("c", (2, 1), h5py.ref_dtype)
        cell[:, 0] = [cell.ref, cell.ref]
    with zipfile.ZipFile(tmp_path / "large.npz", "w") as archive, archive.open("h.npy", "w") as file:
        np.lib.format.write_array_header_1_0(file, {"descr": "<c16", "fortran_order": False, "shape": (10**9, 64)})
    code = """
import pathlib, resource
from radio_gym.data import matlab_file, read_array
in_use = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (in_use + 200_000_000,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (10, 10))
for path in pathlib.Path().iterdir():
    try:
        read_array(path)
    except ValueError as error:
        print(path.stem.rstrip("73"), error)
"""
    printed = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True, check=True)
    causes = {"deep": f"{MAX_DEPTH} levels", "cells": f"{MAX_ARRAYS:,} arrays", "large": "000 bytes", "loop": "a link"}
    assert [causes[line.split()[0]] in line for line in printed.stdout.splitlines()] == [True] * 8


def test_an_hdf5_file_leads_to_no_other_file(tmp_path):
    save_hdf5(tmp_path / "other.h5", {"H": noise(9, 4)})
    save_hdf5(tmp_path / "h.h5", {"H": h5py.ExternalLink(tmp_path / "other.h5", "H")})
    with pytest.raises(ValueError, match="no numeric array"):
        read_array(tmp_path / "h.h5")
