"""Training into a run folder, which is never overwritten."""

from dataclasses import replace
from pathlib import Path

from filelock import FileLock, Timeout
from tqdm.auto import tqdm

from radio_bench.installation import versions
from radio_bench.process import one_thread
from radio_bench.scoring.achievable import require_reach
from radio_bench.training.config import RunConfig
from radio_bench.training.learners import is_plain, load_learner
from radio_bench.training.runs import CHECKPOINT, Run, is_run_folder
from radio_bench.training.validation import Floors, History, Validator
from radio_bench.training.weights import Weights, copied, plain_loop


def train_run(
    config: RunConfig, folder: str | Path, progress_bar: bool = False, device: str = "cpu", floors: Floors = ()
) -> Run:
    """Train into ``folder``, or go on with the same run if it was interrupted there. See ``Validator`` for floors."""
    folder, learner = Path(folder), load_learner(config.algorithm)
    with one_thread():
        # Any error in the problem or the arguments comes before the folder is touched.
        require_reach(config.problem("validation"))
        model = None if is_plain(learner) else config.build(device)
        folder.mkdir(parents=True, exist_ok=True)
        try:
            with FileLock(folder / ".lock", timeout=5):
                run = _claim(folder, config)
                with tqdm(total=config.timesteps, disable=not progress_bar, unit="step") as bar:
                    if model is None:
                        weights = _train_plain(run, bar, floors)
                    else:
                        from radio_bench.training.sb3_training import train_model  # a plain learner needs no SB3

                        weights = train_model(run, model, bar, floors)
                run.save_weights("final", weights)
                for leftover in (folder / CHECKPOINT, *folder.glob(".*.partial*")):
                    leftover.unlink(missing_ok=True)
        except Timeout:
            raise FileExistsError(f"Another process is training in {folder}") from None
    return run


def _claim(folder: Path, config: RunConfig) -> Run:
    if not is_run_folder(folder):
        if any(not path.name.startswith(".") for path in folder.iterdir()):
            raise FileExistsError(f"{folder} is not empty. Choose another folder")
        return Run.create(folder, config)
    run = Run.open(folder)
    if (release := run.versions.get("radio-gym")) != versions()["radio-gym"]:
        raise FileExistsError(f"{folder} holds a run of radio-gym {release}. Finish it with that, or use a new folder")
    if run.key != config.key():
        raise FileExistsError(f"{folder} holds a run with other settings, data or code. Choose another folder")
    if run.finished:
        raise FileExistsError(f"{folder} holds this run, finished. Choose another folder to train again")
    return replace(run, config=config).written()  # its data may lie elsewhere now


def _train_plain(run: Run, bar: tqdm, floors: Floors) -> Weights:
    """Follow a learner's own loop. It has no checkpoint to resume from, so it always starts anew."""
    config, validator, validated_at, last = run.config, Validator(run, History(), bar, floors), 0, None
    for last in plain_loop(config):
        steps = last[0]
        validator.show(steps)
        if steps >= config.timesteps:
            break
        if validator.is_due(steps, validated_at, config.checkpoints):
            validator.validate(*last)
            validated_at = steps
    if last is None or not last[0]:
        raise ValueError(f"{config.algorithm} ended without yielding any step of training")
    if last[0] != validated_at:
        validator.validate(*last)
    return copied(last[2])
