"""A solver for any task. It knows nothing of the model, so its answer is the best found, never a proof.

``planning`` leads from episodes to actions. ``explore`` sends waves of starts over a ``landscape``; ``climb`` follows
gradients, and ``evolve`` moves the entries that ``probe`` found to have none. ``drift`` fits plans to unknown errors.
"""

from radio_gym.search.planning import Answer, best_actions
from radio_gym.search.policy import Search

__all__ = ["Answer", "Search", "best_actions"]
