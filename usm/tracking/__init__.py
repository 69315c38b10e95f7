"""Records runs in MLflow. Only the driver imports it."""
