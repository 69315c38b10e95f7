"""Records runs in MLflow. Only `courier` imports it."""
