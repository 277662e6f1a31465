import gymnasium as gym
import numpy as np
import pytest
from helpers import differ, play, random_actions, trajectory
from scipy import stats

from gym_iscpt import beams as beam_math
from gym_iscpt import physics


def gaussian(rng, *shape):
    return rng.normal(size=(*shape, 2)) @ [1, 1j] / np.sqrt(2)


def stepped(env_id="ISCPTDigital-v0", seed=0, **arguments):
    env = gym.make(env_id, **arguments)
    env.reset(seed=seed)
    return env.unwrapped, env.step(random_actions(env, 1, seed)[0])


def test_sinr_and_harvest_equal_a_symbol_level_simulation():
    rng, count, split, noise_w = np.random.default_rng(0), 400_000, 0.3, 1e-7
    env, _ = stepped(num_antennas=6, num_devices=3, csi_error_variance=0.3, noise_dbm=-40, power_split=split)
    known, errors, symbols = env.problem.channels, env.episode.scene.errors["channels"], gaussian(rng, 3, count)
    received = (known + errors).conj() @ env.beams.T @ symbols + np.sqrt(noise_w) * gaussian(rng, 3, count)
    decoded = np.sqrt(split) * received + np.sqrt(noise_w) * gaussian(rng, 3, count)
    figures = env.device_figures()
    np.testing.assert_allclose(figures.harvested_w, 0.7 * (1 - split) * np.mean(abs(received) ** 2, 1), rtol=0.01)

    # The receiver knows only h, and [13] takes the error's share as noise that is independent of the rest.
    wanted = np.sqrt(split) * np.vecdot(known, env.beams)[:, None] * symbols
    leak = np.sqrt(split) * errors.conj() @ env.beams.T @ symbols
    unwanted_w = np.mean(abs(decoded - wanted - leak) ** 2 + abs(leak) ** 2, 1)
    np.testing.assert_allclose(figures.sinr, np.mean(abs(wanted) ** 2, 1) / unwanted_w, rtol=0.015)


@pytest.mark.parametrize("devices", [1, 3])
def test_crb_is_the_inverse_of_a_numerical_fisher_matrix(devices):
    env, outcome = stepped(num_antennas=8, num_devices=devices, target_distance_m=3)
    symbols = np.fft.fft(np.eye(100))[:devices]
    sent = env.beams.T @ symbols

    def echo(parameters):
        steering = np.exp(1j * np.pi * np.arange(8) * np.sin(parameters[0]))
        return (0.01 / 27 * complex(*parameters[1:]) * np.outer(steering, steering.conj()) @ sent).ravel()

    truth = np.array([env.problem.target_angle, 0.01, 0])
    slopes = np.array([(echo(truth + step) - echo(truth - step)) / 2e-7 for step in 1e-7 * np.eye(3)])
    fisher = 2 / 1e-10 * (slopes @ slopes.conj().T).real
    assert outcome[4]["angle_rmse_deg"] == pytest.approx(np.degrees(np.linalg.inv(fisher)[0, 0] ** 0.5), rel=1e-5)


@pytest.mark.parametrize("env_id", ["ISCPT-v0", "ISCPTDigital-v0", "ISCPTStructured-v0"])
def test_the_reward_equals_its_parts_and_the_budget_holds(env_id):
    env, (_, reward, _, _, info) = stepped(env_id, max_power_dbm=20, sinr_penalty=1, harvest_penalty=2)
    figures = env.device_figures()
    assert info["sinr_violation"] == pytest.approx(np.maximum(1 - figures.sinr / 10, 0).sum())
    assert info["harvest_violation"] == pytest.approx(np.maximum(1 - figures.harvested_w / 4e-7, 0).sum())
    assert info["sensing_violation"] == pytest.approx(max(1 - (0.25 / info["angle_rmse_deg"]) ** 2, 0))
    penalty = info["sinr_violation"] + 2 * info["harvest_violation"] + 20 * info["sensing_violation"]
    assert reward == pytest.approx(np.log2(1 + figures.sinr).sum() - penalty)
    assert info["tx_power_w"] == pytest.approx(np.sum(abs(env.beams) ** 2)) == 0.1


def test_silence_is_a_full_violation_and_dropped_constraints_are_none():
    info = play(gym.make("ISCPTDigital-v0", horizon=1), lambda _: np.zeros(512))
    assert (info["sensing_violation"], info["sinr_violation"], info["angle_rmse_deg"]) == (1, 4, 180)
    free = gym.make("ISCPTDigital-v0", horizon=1, min_sinr_db=None, min_harvest_w=None, max_angle_rmse_deg=None)
    info = play(free, lambda _: np.zeros(512))
    assert (info["cost"], info["feasible"]) == (0, 1)


def test_channels_and_errors_have_their_distributions():
    envs = gym.make_vec("ISCPT-v0", 2000, num_antennas=8, correlation=0.6)
    envs.reset(seed=0)
    scene = envs.episodes.scene.replace()
    envs.step(envs.action_space.sample())
    distances = (scene.path_gains / 0.01) ** (-1 / 3)
    assert stats.kstest(distances.ravel() ** 2, "uniform", (100, 2400)).pvalue > 1e-3
    assert stats.kstest(np.degrees(scene.target_angle), "uniform", (-60, 120)).pvalue > 1e-3
    amplitudes = np.sqrt(scene.path_gains)[..., None]
    rice = stats.rice(np.sqrt(2 * 2.2), scale=np.sqrt(1 / 6.4))
    assert stats.kstest((abs(scene.channels) / amplitudes).ravel(), rice.cdf).pvalue > 1e-3
    errors = abs(envs.episodes.scene.errors["channels"]) ** 2 / (0.01 * scene.path_gains[..., None])
    assert stats.kstest(errors.ravel(), "expon").pvalue > 1e-3
    first, second = ((each.channels - each.line_of_sight) / amplitudes for each in (scene, envs.episodes.scene))
    assert np.mean(first.conj() * second) * 3.2 == pytest.approx(0.6, abs=0.02)


def test_errors_are_new_in_each_slot_whatever_the_action_mode():
    def errors(env_id):
        env = gym.make(env_id)
        env.reset(seed=0)
        return np.array(
            [env.step(action) and env.episode.scene.errors["channels"] for action in random_actions(env, 60)]
        )

    euler = errors("ISCPT-v0")
    assert len(np.unique(euler[:, 0, 0])) == 60 and not differ(euler, errors("ISCPTStructured-v0"))


def test_the_observation_holds_the_problem_and_the_previous_beams():
    env, (observation, *_) = stepped()
    channels, steering, gains = env.task.view.parse(observation)
    np.testing.assert_allclose(channels * np.sqrt(gains)[:, None], env.problem.channels, rtol=1e-5)
    np.testing.assert_allclose(
        steering, np.exp(1j * np.pi * np.sin(env.problem.target_angle) * (np.arange(64) - 31.5)), atol=1e-6
    )
    np.testing.assert_allclose(observation[-512:].view(np.complex64) / 16, env.beams.ravel(), atol=1e-6)
    sizes = [gym.make("ISCPTStructured-v0", num_antennas=n).observation_space.shape for n in (8, 256)]
    assert sizes == [(19,), (19,)]


@pytest.mark.parametrize("env_id", ["ISCPT-v0", "ISCPTDigital-v0"])
def test_encode_inverts_the_action(env_id):
    env, _ = stepped(env_id)
    beams = env.beams
    env.step(env.encode(beams))
    np.testing.assert_allclose(env.beams, beams, atol=1e-6)


def test_encode_refuses_what_the_mode_cannot_express():
    beams = stepped()[0].beams
    for env_id, bad, message in [
        ("ISCPT-v0", beams, "constant modulus"),
        ("ISCPTStructured-v0", beams, "structured"),
        ("ISCPTDigital-v0", 2 * beams, "budget"),
        ("ISCPTDigital-v0", beams.T, "shape"),
    ]:
        with pytest.raises(ValueError, match=message):
            gym.make(env_id).encode(bad)


def test_euler_reaches_a_share_of_a_thousandth():
    beams = beam_math.decode_euler(np.array([0.0] * 8 + [-1, 1]), 2, 1.0)
    assert physics.energy(beams)[0] < 1e-3


def test_nulling_is_the_projection_and_constant_modulus_keeps_the_nulls():
    rng = np.random.default_rng(0)
    channels, vectors = gaussian(rng, 2, 4, 64)
    projector = np.eye(64) - np.linalg.pinv(channels) @ channels
    np.testing.assert_allclose(beam_math.Nulling(channels)(vectors), vectors @ projector, atol=1e-9)
    entries = beam_math.constant_modulus(beam_math.Nulling(channels).duals, np.vstack([channels, vectors[:2]]), 20)
    heard = abs(channels.conj() @ entries.T) ** 2
    np.testing.assert_allclose(abs(entries), 1)
    assert (heard - np.diag(heard.diagonal())).max() < 1e-4 * heard.diagonal().min()


CHANGES = {
    "num_antennas": 16,
    "num_devices": 2,
    "rician_factor": 9,
    "reference_loss_db": 30,
    "path_loss_exponent": 2,
    "noise_dbm": -60,
    "max_power_dbm": 20,
    "efficiency": 0.5,
    "harvester": "logistic",
    "reflection": 0.1,
    "csi_error_variance": 0,
    "power_split": 0.2,
    "min_distance_m": 30,
    "max_distance_m": 30,
    "sector_deg": 30,
    "target_distance_m": 5,
    "snapshots": 10,
    "target_angle_std_deg": 1,
    "min_sinr_db": 3,
    "min_harvest_w": 1e-6,
    "max_angle_rmse_deg": 0.1,
    "sinr_penalty": 1,
    "harvest_penalty": 1,
    "sensing_penalty": 1,
    "correlation": 0.5,
}


@pytest.mark.parametrize("name", CHANGES)
def test_every_argument_changes_something(name):
    assert differ(trajectory(gym.make("ISCPT-v0")), trajectory(gym.make("ISCPT-v0", **{name: CHANGES[name]})))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"num_antennas": 10**6}, "8192"),
        ({"num_devices": 64}, "below num_antennas"),
        ({"min_distance_m": 60}, "exceeds"),
    ],
)
def test_impossible_sizes_are_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        gym.make("ISCPT-v0", **arguments)
