"""Ray: start-up, resources, Ray Train, scoring actors and Tune."""
