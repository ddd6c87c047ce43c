# One isokex daemon on each node. This example has NOT been run on a cluster.
#
# Each node needs a certificate for its own DNS name in /etc/isokex-tls, laid out as cert-manager does it: the chain in
# tls.crt and the key in tls.key. A DaemonSet cannot mount a different Secret on each node, and cert-manager's CSI
# driver can name a pod but not its node, so whatever sets up the nodes must put the files there and renew them.
apiVersion: v1
kind: Namespace
metadata:
  name: isokex
  labels:
    pod-security.kubernetes.io/enforce: privileged # The stricter levels forbid hostPath and hostPort.
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: isokex
spec:
  selector:
    matchLabels: {app: isokex}
  template:
    metadata:
      labels: {app: isokex}
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsUser: 0 # The kubelet makes hostPath folders for root, and fsGroup does not apply to them.
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: daemon
          image: isokex
          command: ["isokexd", "--config", "/etc/isokex/isokex.conf", "--name", "$(NODE_NAME)"]
          env:
            - name: NODE_NAME
              valueFrom:
                fieldRef: {fieldPath: spec.nodeName}
          ports:
            - {name: link, containerPort: 7440, hostPort: 7440}
          readinessProbe:
            exec:
              command: ["isokex", "health"]
            timeoutSeconds: 5
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/isokex, readOnly: true}
            - {name: state, mountPath: /var/lib/isokex}
            - {name: socket, mountPath: /run/isokex}
        - name: renew
          image: isokex
          command: ["sh", "/etc/isokex/renew"]
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/isokex, readOnly: true}
            - {name: socket, mountPath: /run/isokex, readOnly: true}
            - {name: tls, mountPath: /etc/isokex-tls, readOnly: true}
      volumes:
        - name: config
          configMap: {name: isokex}
        - name: state # On the node, so that its identity and its blocks outlive the pod.
          hostPath: {path: /var/lib/isokex, type: DirectoryOrCreate}
        - name: socket
          hostPath: {path: /run/isokex, type: DirectoryOrCreate}
        - name: tls
          hostPath: {path: /etc/isokex-tls, type: Directory}
