# A head and four workers, for KubeRay 1.6 or newer, which makes the token and gives it to every pod.
# Replace the image with your build of cluster/Dockerfile.
apiVersion: ray.io/v1
kind: RayCluster
metadata:
  name: faceage
spec:
  rayVersion: "2.61.0"
  authOptions:
    mode: token
  headGroupSpec:
    rayStartParams:
      num-cpus: "0"  # the head runs each job's driver, and no workers
    template:
      spec:
        securityContext: &identity
          runAsNonRoot: true
          runAsUser: 1000
        containers:
          - name: head
            image: &image faceage:0.2.0
            workingDir: /data
            env:
              - {name: FACEAGE_STATE, value: /data/.faceage}  # job records outlive the pod
              - {name: FACEAGE_JOBS_ADDRESS, value: "http://127.0.0.1:8265"}
            ports:
              - {name: gcs-server, containerPort: 6379}
              - {name: dashboard, containerPort: 8265}
            resources:
              requests: &head_size {cpu: "2", memory: 8Gi}
              limits: *head_size
            volumeMounts: &mounts
              - {name: data, mountPath: /data}
        volumes: &volumes
          - name: data
            persistentVolumeClaim: {claimName: faceage-data}
  workerGroupSpecs:
    - groupName: workers
      replicas: 4
      minReplicas: 0
      maxReplicas: 64
      rayStartParams: {}
      template:
        spec:
          securityContext: *identity
          containers:
            - name: worker
              image: *image
              resources:
                requests: &worker_size {cpu: "8", memory: 16Gi}
                limits: *worker_size
              volumeMounts: *mounts
          volumes: *volumes
