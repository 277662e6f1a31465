"""Saved models: those of format 2 open as they were saved, and a new one names nothing that is free to move."""

import base64
import json
import re
import zipfile
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import torch

import sb3_ext
from radio_gym.phy.antennas import CircularArray
from sb3_ext import APG, LAMDDPG
from sb3_ext.common.saving import MODEL_FORMAT

STORED = Path(__file__).parent.parent / "stored"
OUR_MODULES = re.compile(rb"(?:sb3_ext|radio_gym|radio_bench|gym_ehsr|gym_iscpt)(?:\.\w+)*")


@pytest.mark.parametrize(("algorithm", "name"), [(LAMDDPG, "lamddpg"), (APG, "apg"), (APG, "beams")])
def test_a_stored_model_of_the_present_format_acts_as_it_did(algorithm, name):
    """The first two were trained on single slots, and the third has a circular array."""
    stored = np.load(STORED / f"actions-{MODEL_FORMAT}.npz")
    model, state = algorithm.load(STORED / f"{name}-{MODEL_FORMAT}.zip"), None
    for observation, expected in zip(stored[f"{name} observations"], stored[f"{name} actions"], strict=True):
        action, state = model.predict(observation, state)
        np.testing.assert_allclose(action, expected, atol=1e-4)


def test_a_stored_model_with_memory_acts_as_it_did():
    stored = np.load(STORED / "apg-lstm-2.npz")
    model, state = APG.load(STORED / "apg-lstm-2.zip"), None
    for observation, expected in zip(stored["observations"], stored["actions"], strict=True):
        action, state = model.predict(observation, state)
        np.testing.assert_allclose(action, expected, atol=1e-4)


@pytest.mark.parametrize(
    ("algorithm", "name", "version"),
    [
        (APG, "euler-composer-1", 1),
        (APG, "euler-composer-2", 2),
        (LAMDDPG, "euler-lamddpg-composer-2", 2),
        (APG, "euler-composer-3", 3),
        (APG, "digital-composer-3", 3),
    ],
)
def test_stored_weights_keep_the_composer_that_they_were_trained_with(algorithm, name, version):
    stored, model = np.load(STORED / f"{name}.npz"), algorithm.load(STORED / f"{name}.zip")
    np.testing.assert_allclose(model.predict(stored["observations"])[0], stored["actions"], atol=1e-3)
    assert model.for_env(gym.make("ISCPT-v0")).policy.composer_version == version
    with pytest.raises(ValueError, match="reads formats up to"):
        model.policy.load_state_dict(model.policy.state_dict() | {"composer_version": torch.tensor(99)})


def test_a_stored_device_policy_acts_as_it_did():
    stored, model = np.load(STORED / "devices-2.npz"), APG.load(STORED / "devices-2.zip")
    np.testing.assert_allclose(model.predict(stored["observations"])[0], stored["actions"], atol=1e-4)


def test_a_later_format_is_refused():
    with pytest.raises(ValueError, match="reads formats up to"):
        APG.load(STORED / "apg-2.zip", custom_objects={"format_version": MODEL_FORMAT + 1})


@pytest.mark.parametrize(
    "make",
    [
        lambda: LAMDDPG("MlpPolicy", "EHSR-v0", learning_starts=8, batch_size=8),
        lambda: LAMDDPG("BeamPolicy", "ISCPTDigital-v0", train_freq=8, batch_size=8),
        lambda: APG("MlpPolicy", gym.make("EHSR-v0", horizon=2)),
        lambda: APG("LstmPolicy", gym.make("EHSR-v0", horizon=2)),
        lambda: APG("BeamPolicy", gym.make("ISCPT-v0", antenna_array=CircularArray()), batch_size=8),
        lambda: APG("DevicePolicy", "ISCPTStructured-v0", batch_size=8),
    ],
)
def test_a_saved_model_names_only_public_classes(make, tmp_path):
    model = make().learn(16)
    model.save(tmp_path / "model.zip")
    with zipfile.ZipFile(tmp_path / "model.zip") as archive:
        entries = json.loads(archive.read("data")).values()
        pickles = [base64.b64decode(each[":serialized:"]) for each in entries if ":serialized:" in str(each)]
        pickles += [archive.read(name) for name in archive.namelist() if name.endswith(".pth")]
    assert set(OUR_MODULES.findall(b" ".join(pickles))) == {b"sb3_ext"}
    assert type(model.policy).__name__ in sb3_ext.__all__
