# An autoscaling GPU cluster on AWS, with shared storage and an MLflow server on its head.
# Create deploy/aws-roles.yaml's profiles, fill in the values marked REPLACE, then run
# `ray up cluster.yaml`. See docs/deploy.md.
cluster_name: usm
max_workers: 8
idle_timeout_minutes: 10

provider:
  type: aws
  region: us-west-2
  cache_stopped_nodes: false
  # Only SSH comes in, and only from you. Ray adds the rule by which the nodes reach each other.
  security_group:
    GroupName: usm
    IpPermissions:
      - IpProtocol: tcp
        FromPort: 22
        ToPort: 22
        IpRanges: [{CidrIp: 203.0.113.1/32}]  # REPLACE with your own address

auth:
  ssh_user: ubuntu

docker:
  image: rayproject/ray:2.61.0-py311-gpu
  container_name: usm
  pull_before_run: true
  run_options: [--volume=/mnt/shared:/mnt/shared, --ulimit=nofile=65536:65536]

head_node_type: head
available_node_types:
  head:
    resources: {CPU: 0}  # it drives and records; the workers compute
    node_config:
      InstanceType: m6i.2xlarge
      # The pinned torch is built for CUDA 13, which needs NVIDIA's driver 580 or later on the host.
      # Ray's default image is far older. This prints the id of one that suits:
      #   aws ssm get-parameter --region us-west-2 --query Parameter.Value --output text --name \
      #     /aws/service/deeplearning/ami/x86_64/base-oss-nvidia-driver-gpu-ubuntu-24.04/latest/ami-id
      ImageId: &image ami-REPLACE
      IamInstanceProfile: {Name: usm-head}
      BlockDeviceMappings: &disk
        - {DeviceName: /dev/sda1, Ebs: {VolumeSize: 200, Encrypted: true}}
  gpu:
    min_workers: 0
    max_workers: 8
    resources: {CPU: 8, GPU: 1}
    node_config:
      InstanceType: g5.2xlarge
      ImageId: *image
      IamInstanceProfile: {Name: usm-worker}  # Ray gives workers none, and then they cannot reach S3
      BlockDeviceMappings: *disk

# On each host, before its container starts. The file system must let the nodes in on port 2049.
initialization_commands:
  # The head has the workers' image, so `ray up` itself stops at a driver that is too old.
  - >-
    driver=$(modinfo -F version nvidia 2>/dev/null | cut -d. -f1);
    [ -z "$driver" ] || [ "$driver" -ge 580 ] ||
    { echo "NVIDIA driver $driver is too old for torch. Choose an ImageId with 580 or later." >&2; false; }
  - sudo apt-get update -q && sudo apt-get install -qy nfs-common
  - sudo mkdir -p /mnt/shared
  # REPLACE the file system's id
  - mountpoint -q /mnt/shared || sudo mount -t nfs4 -o nfsvers=4.1,hard fs-00000000.efs.us-west-2.amazonaws.com:/ /mnt/shared
  - sudo chown 1000 /mnt/shared

file_mounts:
  /tmp/usm/pyproject.toml: pyproject.toml
  /tmp/usm/constraints.txt: constraints.txt

# The dependencies alone: each job brings its own copy of usm.
setup_commands:
  - python -c "import tomllib; print(*tomllib.load(open('/tmp/usm/pyproject.toml', 'rb'))['project']['dependencies'], sep='\n')" > /tmp/requirements.txt
  - pip install -q -c /tmp/usm/constraints.txt -r /tmp/requirements.txt
  - python -m spacy download en_core_web_sm && python -m spacy download zh_core_web_sm
head_setup_commands:
  - pip install -q boto3

# MLflow and the dashboard listen on the head's loopback alone: only a job's driver talks to MLflow.
# Reach them through SSH:  ray attach cluster.yaml -p 5000 -p 8265
head_start_ray_commands:
  - >-
    curl -sf http://127.0.0.1:5000/health ||
    (MLFLOW_DISABLE_TELEMETRY=true MLFLOW_SERVER_ENABLE_JOB_EXECUTION=false
    nohup mlflow server --host 127.0.0.1 --port 5000
    --backend-store-uri sqlite:////mnt/shared/mlflow.db --artifacts-destination /mnt/shared/mlflow-artifacts
    > /tmp/mlflow.log 2>&1 &)
  - ray stop
  - >-
    MLFLOW_TRACKING_URI=http://127.0.0.1:5000
    ray start --head --port=6379 --dashboard-host=127.0.0.1 --disable-usage-stats
    --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - ray stop
  - ray start --address=$RAY_HEAD_IP:6379
