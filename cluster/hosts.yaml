# For `ray up cluster/hosts.yaml`: a cluster of plain hosts that you can reach by SSH, and that share a folder.
# Fill in the addresses and the user, and build the wheel first with `uv build --wheel`.
cluster_name: faceage
auth_mode: token  # `ray up` copies this machine's token, from `ray get-auth-token --generate`, to every host

provider:
  type: local
  head_ip: 192.0.2.1
  worker_ips: [192.0.2.2, 192.0.2.3]

auth:
  ssh_user: faceage

file_mounts:
  ~/faceage/dist: dist

setup_commands:
  - python3 -m venv ~/faceage/venv
  - ~/faceage/venv/bin/pip install ~/faceage/dist/faceage-*.whl
  - ~/faceage/venv/bin/faceage models fetch
  - |
    cat > ~/faceage/activate <<'END'
    . ~/faceage/venv/bin/activate
    export RAY_USAGE_STATS_ENABLED=0 RAY_USAGE_STATS_REPORT_URL=
    export RAY_AUTH_TOKEN_PATH=~/.ray/auth_token FACEAGE_JOBS_ADDRESS=http://127.0.0.1:8265
    END
  # The launcher expects `ray` on PATH in its own commands too.
  - grep -q faceage/activate ~/.bashrc || echo '. ~/faceage/activate' >> ~/.bashrc

# `ray stop` ends every Ray of this user on the host, so give the cluster a user of its own.
head_start_ray_commands:
  - . ~/faceage/activate && ray stop
  - >-
    . ~/faceage/activate && ray start --head --port=6379 --num-cpus=0
    --autoscaling-config=~/ray_bootstrap_config.yaml

worker_start_ray_commands:
  - . ~/faceage/activate && ray stop
  - . ~/faceage/activate && ray start --address="$RAY_HEAD_IP:6379"
