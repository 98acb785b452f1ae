# The token crosses the pod network unencrypted, so only the cluster's own pods and KubeRay's operator may connect.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: faceage
spec:
  podSelector:
    matchLabels: {ray.io/cluster: faceage}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {ray.io/cluster: faceage}
        - namespaceSelector: {}
          podSelector:
            matchLabels: {app.kubernetes.io/component: kuberay-operator}
