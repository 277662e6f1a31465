"""examples/ris against its equations, the authors' stored means and the tutorial."""

import ast
import re
from pathlib import Path

import gym_ris
import gymnasium as gym
import numpy as np
import pytest
import scipy.io
from gym_ris.baselines import RandomPhases

import radio_gym
import sb3_ext
from radio_gym import phy

PACKAGE = Path(gym_ris.__file__).parent
ROOT = PACKAGE.parents[2]
AUTHORS = ROOT.parent / "shared/data/ris_guo_fig4.npz"
needs_authors_channels = pytest.mark.skipif(not AUTHORS.exists(), reason="the authors' channels are absent")


def scenes(count, **arguments):
    return gym.make("RIS-v0", **arguments).unwrapped.task.start(np.arange(count))


def stored(path, **changes):
    """Five scenes of 2 users, 3 antennas and 6 elements, and the arguments that play them."""
    rng = np.random.default_rng(0)
    shapes = {"direct": (5, 2, 3), "to_surface": (5, 6, 3), "from_surface": (5, 2, 6)}
    arrays = {name: rng.normal(size=(*shape, 2)) @ [1, 1j] for name, shape in shapes.items()}
    np.savez(path, **arrays | {"weights": [0.4, 0.6]} | changes)
    return arrays, {"channels": path, "num_users": 2, "num_antennas": 3, "num_elements": 6}


def test_it_passes_the_checks():
    assert radio_gym.check_task("RIS-v0", {"num_elements": 5, "num_users": 2, "num_antennas": 3}) is None


def test_the_rate_is_the_papers_formula():
    env = gym.make("RIS-v0", num_elements=5, num_users=2, num_antennas=3, power_dbm=10)
    env.reset(seed=0)
    scene, action = env.unwrapped.episode.scene, np.random.default_rng(0).uniform(-1, 1, 18)
    numbers = action[0::2] + 1j * action[1::2]
    channel = scene.direct + scene.from_surface @ np.diag(np.exp(1j * np.angle(numbers[:5]))) @ scene.to_surface
    precoder = channel.conj().T @ numbers[5:].reshape(2, 2).T
    heard = abs(channel @ precoder * np.sqrt(10) / np.linalg.norm(precoder)) ** 2
    rate = sum(scene.weights[k] * np.log(1 + heard[k, k] / (1 + heard[k, 1 - k])) for k in range(2))
    assert env.step(action)[1] == pytest.approx(rate)


def test_the_links_have_the_papers_losses():
    scene = scenes(2000, num_elements=8, num_users=1).scene
    noise_dbm = -170 + 10 * np.log10(180e3)
    direct_db = -32.6 - 36.7 * np.log10(np.hypot(200, 30)) - noise_dbm
    reflected_db = -2 * 35.6 - 22 * np.log10(200 * 30) - noise_dbm
    assert phy.to_db(np.mean(abs(scene.direct) ** 2)) == pytest.approx(direct_db, abs=0.2)
    assert phy.to_db(np.mean(abs(scene.from_surface) ** 2)) == pytest.approx(reflected_db, abs=0.4)
    assert np.mean(abs(scene.to_surface.mean(0)) ** 2) == pytest.approx(10 / 11, abs=0.01)


@needs_authors_channels
@pytest.mark.parametrize(("elements", "nats", "tolerance"), [(0, 0.5813, 0.005), (100, 0.5880, 0.02)])
def test_random_phases_give_the_authors_means(elements, nats, tolerance):
    episodes = scenes(100, channels=AUTHORS, num_elements=elements)
    assert episodes.step(RandomPhases().act(episodes))[0].mean() == pytest.approx(nats, rel=tolerance)


def test_consecutive_seeds_play_each_stored_scene_once(tmp_path):
    arrays, arguments = stored(tmp_path / "scenes.npz")
    assert np.array_equal(scenes(5, **arguments).scene.to_surface, arrays["to_surface"])
    assert sb3_ext.evaluate("random_phases", "RIS-v0", arguments, episodes=2).seen_channels


def test_a_matlab_file_with_samples_last_gives_the_same_scenes(tmp_path):
    _, arguments = stored(tmp_path / "scenes.npz")
    with np.load(tmp_path / "scenes.npz") as arrays:
        scipy.io.savemat(tmp_path / "scenes.mat", {name: values.T for name, values in arrays.items()})
    episodes = scenes(5, **arguments | {"channels": tmp_path / "scenes.mat"})
    assert np.array_equal(episodes.observe(), scenes(5, **arguments).observe())
    assert episodes.task.readings["channels"]["direct"]["axes"] == "antennas,users,samples"


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"direct": np.ones((5, 3, 2))}, r"num_users is 2, but channels has 3.*'direct'"),
        ({"to_surface": np.ones((4, 6, 3))}, "'to_surface'"),
        ({"from_surface": np.full((5, 2, 6), np.nan)}, "'from_surface' must be finite"),
        ({"weights": np.ones(3)}, "'weights'"),
    ],
)
def test_a_bad_file_is_refused(tmp_path, changes, message):
    with pytest.raises(ValueError, match=message):
        gym.make("RIS-v0", **stored(tmp_path / "scenes.npz", **changes)[1])


def test_apg_beats_random_phases_on_unseen_channels():
    one_user = {"num_users": 1, "num_elements": 30}
    env = gym.make("RIS-v0", **one_user)
    model = sb3_ext.APG("MlpPolicy", env, batch_size=128, policy_kwargs={"net_arch": []}, seed=0).learn(10_000)
    ours, rival = (sb3_ext.evaluate(agent, "RIS-v0", one_user, episodes=10) for agent in (model, "random_phases"))
    assert ours.reference.startswith("search")
    assert rival.summary["score"] + 0.1 < ours.summary["score"] <= 1


def test_the_tutorial_builds_the_same_model():
    page, names = (ROOT / "docs/new-task.md").read_text(encoding="utf-8"), {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)[:2]), names)
    taught, packaged = names["RIS"]().start(np.arange(3)), scenes(3)
    actions = np.random.default_rng(0).uniform(-1, 1, (3, 232))
    np.testing.assert_allclose(taught.observe(), packaged.observe(), atol=1e-6)
    np.testing.assert_allclose(taught.step(actions)[0], packaged.step(actions)[0])


def test_it_is_short_and_imports_only_public_names():
    assert len((PACKAGE / "task.py").read_text(encoding="utf-8").splitlines()) <= 100
    public = {"radio_gym": [*radio_gym.__all__, "phy"], "radio_gym.data": radio_gym.data.__all__}
    nodes = [node for path in PACKAGE.glob("*.py") for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))]
    imports = [node for node in nodes if isinstance(node, ast.ImportFrom) and node.module.startswith("radio_gym")]
    assert imports and all(alias.name in public[node.module] for node in imports for alias in node.names)
