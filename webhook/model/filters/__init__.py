"""The filters of kube-scheduler 1.34, under its names. Each yields every reason that it finds."""
