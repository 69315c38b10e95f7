"""All that imports Ray: start-up, capacity, Ray Train, scoring actors and Tune."""
