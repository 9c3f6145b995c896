# Chart values that leave the certificate and the caBundle to cert-manager:
#   helm install hwadmit manifests/chart -n hwadmit --create-namespace -f certs/cert-manager.yaml
certManager:
  enabled: true
