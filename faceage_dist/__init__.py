"""Show how a face ages. Each name is imported when first used, so that the command starts quickly."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from faceage_dist.errors import FaceageError as FaceageError
    from faceage_dist.errors import InputError as InputError
    from faceage_dist.settings import make_settings as make_settings
    from faceage_dist.workflows.age import age as age
    from faceage_dist.workflows.batch import age_batch as age_batch
    from faceage_dist.workflows.batch_results import read_batch as read_batch
    from faceage_dist.workflows.databases import import_photos as import_photos
    from faceage_dist.workflows.databases import open_database as open_database
    from faceage_dist.workflows.estimate import estimate as estimate
    from faceage_dist.workflows.evaluate_aging import evaluate_aging as evaluate_aging
    from faceage_dist.workflows.evaluate_estimation import evaluate_estimation as evaluate_estimation
    from faceage_dist.workflows.inputs import OtherPhoto as OtherPhoto
    from faceage_dist.workflows.sweep import run_sweep as run_sweep

_MODULES = {
    "FaceageError": "errors",
    "InputError": "errors",
    "OtherPhoto": "workflows.inputs",
    "age": "workflows.age",
    "age_batch": "workflows.batch",
    "estimate": "workflows.estimate",
    "evaluate_aging": "workflows.evaluate_aging",
    "evaluate_estimation": "workflows.evaluate_estimation",
    "import_photos": "workflows.databases",
    "make_settings": "settings",
    "open_database": "workflows.databases",
    "read_batch": "workflows.batch_results",
    "run_sweep": "workflows.sweep",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
