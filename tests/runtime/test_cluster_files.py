import subprocess
from importlib.metadata import version
from pathlib import Path

import yaml

CLUSTER = Path(__file__).parents[2] / "cluster"


def test_ray_accepts_the_launcher_file():
    from ray.autoscaler._private.util import prepare_config, validate_config

    config = prepare_config(yaml.safe_load((CLUSTER / "hosts.yaml").read_text()))
    validate_config(config)
    assert config["max_workers"] == len(config["provider"]["worker_ips"])


def test_the_kubernetes_files_agree_with_each_other_and_with_the_package():
    cluster, claim, policy = (
        yaml.safe_load((CLUSTER / "kuberay" / f"{name}.yaml").read_text())
        for name in ("cluster", "storage", "network-policy")
    )
    assert cluster["spec"]["rayVersion"].split(".")[:2] == version("ray").split(".")[:2]
    assert policy["spec"]["podSelector"]["matchLabels"] == {"ray.io/cluster": cluster["metadata"]["name"]}
    for group in (cluster["spec"]["headGroupSpec"], *cluster["spec"]["workerGroupSpecs"]):
        pod = group["template"]["spec"]
        assert pod["containers"][0]["image"] == f"faceage:{version('faceage')}"
        assert pod["volumes"][0]["persistentVolumeClaim"]["claimName"] == claim["metadata"]["name"]


def test_the_slurm_script_parses():
    assert subprocess.run(["bash", "-n", CLUSTER / "slurm.sh"]).returncode == 0
