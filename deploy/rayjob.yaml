# One sweep on Kubernetes, on a Ray cluster that KubeRay makes for it and then removes.
# Fill in the values marked REPLACE, then run `kubectl apply -f deploy/rayjob.yaml`.
# See docs/deploy.md.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: usm-sweep  # at most 47 characters
spec:
  entrypoint: >-
    usm sweep tune_configs/beta_alpha.yaml data_dir=/mnt/shared/data compute.gpus_per_worker=0.16
    --out /mnt/shared/runs/search
  backoffLimit: 2  # a retry gets a new cluster, and resumes from --out
  shutdownAfterJobFinishes: true
  ttlSecondsAfterFinished: 600
  rayClusterSpec:
    rayVersion: "2.61.0"
    authOptions: {mode: token}  # or any pod that reaches the head could run code on it
    enableInTreeAutoscaling: true
    autoscalerOptions: {version: v2, idleTimeoutSeconds: 600}

    headGroupSpec:
      rayStartParams: {num-cpus: "0"}  # it drives and records; the workers compute
      template:
        spec:
          restartPolicy: Never
          securityContext: &owner {runAsNonRoot: true, fsGroup: 1000, fsGroupChangePolicy: OnRootMismatch}
          volumes: &volumes
            - name: shared
              persistentVolumeClaim: {claimName: usm-shared}  # REPLACE with a ReadWriteMany claim
          containers:
            - name: head
              image: &image registry.example/usm:latest  # REPLACE with deploy/Dockerfile's image
              volumeMounts: &mounts
                - {name: shared, mountPath: /mnt/shared}
              resources:
                requests: {cpu: "2", memory: 16Gi}
                limits: {cpu: "4", memory: 16Gi}
              # Only the driver talks to MLflow, and it runs here.
              env:
                - name: MLFLOW_TRACKING_URI
                  value: http://mlflow.example:5000  # REPLACE with your server
              envFrom:
                # MLFLOW_TRACKING_USERNAME and MLFLOW_TRACKING_PASSWORD, if the server wants them
                - secretRef: {name: usm-mlflow, optional: true}

    workerGroupSpecs:
      - groupName: gpu
        replicas: 0
        minReplicas: 0
        maxReplicas: 8
        rayStartParams: {}
        template:
          spec:
            restartPolicy: Never
            securityContext: *owner
            volumes: *volumes
            tolerations:
              - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
            containers:
              - name: worker
                image: *image
                volumeMounts: *mounts
                env:  # where GKE puts the GPU's driver
                  - {name: LD_LIBRARY_PATH, value: /usr/local/nvidia/lib64}
                resources:
                  limits: {cpu: "6", memory: 24Gi, nvidia.com/gpu: "1"}
