# Put the authority's roots in ca.crt beside this file, name your image, and run: kubectl apply -k .
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: isokex
resources:
  - daemonset.yaml
images:
  - name: isokex
    newName: registry.example/isokex # Any image with isokexd, isokex and sh.
configMapGenerator:
  - name: isokex
    files: [isokex.conf, renew, ca.crt]
generatorOptions:
  disableNameSuffixHash: true # So that a change is reloaded in place, and restarts no pod.
