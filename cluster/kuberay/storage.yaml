# Photos, databases, runs and job records. Every pod mounts it, and user 1000 must be able to write to it.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: faceage-data
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests:
      storage: 100Gi
