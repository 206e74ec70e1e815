"""A model as an environment of Gymnasium, for one world or for many."""

try:
    import gymnasium  # noqa: F401
except ImportError as error:
    raise ImportError(
        'polhode.gym needs Gymnasium. Install it: python -m pip install "polhode[gym]"'
    ) from error

from polhode.gym.envs import Env, VectorEnv

__all__ = ["Env", "VectorEnv"]
