"""What the beam policies of APG and of LAMDDPG share."""

from typing import Any

import torch as th
from stable_baselines3.common.policies import BasePolicy

from gym_iscpt.plans import composer
from gym_iscpt.plans.compact import CompactView
from gym_iscpt.plans.system import STRUCTURE
from sb3_ext.common.saving import check_format


class Composing(BasePolicy):
    """A policy that composes beams for one system, with the version of the composer that its weights were made for."""

    uses = STRUCTURE
    composer_version: th.Tensor

    def _compose_with(self, view: CompactView) -> None:
        view.check_spaces(self.observation_space, self.action_space, "BeamPolicy")
        self.view = view
        self.register_buffer("composer_version", th.tensor(composer.VERSION))

    def _load_from_state_dict(self, state_dict: dict[str, Any], prefix: str, *args: Any, **kwargs: Any) -> None:
        version = state_dict.setdefault(prefix + "composer_version", th.tensor(1))  # the first was not written down
        check_format("BeamPolicy", int(version), composer.VERSION)
        super()._load_from_state_dict(state_dict, prefix, *args, **kwargs)
