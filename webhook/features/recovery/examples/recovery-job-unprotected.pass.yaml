# settings: {recovery: {enabled: true}}
apiVersion: batch/v1
kind: Job
metadata:
  name: app
spec:
  template:
    metadata:
      labels:
        app: app
    spec:
      restartPolicy: Never
      containers:
      - name: app
        image: example.com/app:1
        resources:
          limits:
            nvidia.com/gpu: 1
