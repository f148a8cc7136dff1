"""The filters of kube-scheduler, one to a file. Each judges all nodes at once."""
