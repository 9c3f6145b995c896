"""Names the files that make a folder a kustomization or a chart."""

KUSTOMIZATIONS = ("kustomization.yaml", "kustomization.yml", "Kustomization")
CHART = "Chart.yaml"
SET_FILES = (*KUSTOMIZATIONS, CHART)
